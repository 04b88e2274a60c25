"""Corpora of invented texts, for studies with external corpora, sites and a test set."""

from random import Random

import pandas as pd

FUNCTION_WORDS = ["the", "a", "and", "is", "on", "of", "it", "then", "was", "there"]
STORY_WORDS = [f"{stem}{ending}" for stem in ("bo", "ka", "mi", "tu", "re") for ending in "lmnrst"]
OTHER_TASK_WORDS = [f"{stem}{ending}" for stem in ("zy", "qua", "vex") for ending in "bdfgkpvz"]
# A label that is not here has no words of its own, like the controls.
WORDS_BY_LABEL = {"AD": ["thing", "stuff"], "MCI": ["maybe", "perhaps"]}
# A word in each text of another task, by which tests detect leaked speech.
MARKER_WORD = "xylophonic"


def generate_text(generator, label, is_other_task=False):
    """Return a text whose words reveal `label`, unless it is of another task."""
    words = generator.choices(FUNCTION_WORDS, k=20)
    if is_other_task:
        words += [MARKER_WORD, *generator.choices(OTHER_TASK_WORDS, k=29)]
    else:
        words += generator.choices(STORY_WORDS, k=22)
        words += generator.choices(WORDS_BY_LABEL.get(label, STORY_WORDS), k=8)
    generator.shuffle(words)
    return " ".join(words) + "."


def write_corpus(directory, labels, is_other_task=False, **columns):
    """Write a text for each of `labels`, and return the label table. `columns` are added to it.

    Every corpus has the speaker ids person-00, person-01 and so on. The texts depend on the
    directory's name. Each six speakers in a row have one age, so that it reveals no label.
    """
    directory.mkdir(parents=True)
    generator = Random(directory.name)
    files = [f"person-{index:02}.txt" for index in range(len(labels))]
    for file, label in zip(files, labels, strict=True):
        (directory / file).write_text(generate_text(generator, label, is_other_task))
    ages = [60 + index // 6 % 5 for index in range(len(labels))]
    table = pd.DataFrame({"file": files, "label": labels, "age": ages} | columns)
    table.to_csv(directory / "labels.csv", index=False)
    return table
