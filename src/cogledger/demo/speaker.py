"""A generative model of one speaker's demographics, score and Cookie Theft description.

It uses only `Random.random` and basic arithmetic, so the text is the same everywhere. Python's
other distributions can change between versions, and logarithms and powers between machines. The
output depends on the order of the random draws.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple, TypedDict

from cogledger.core.yaml_files import read_yaml

CONTROL_FRACTION = 17 / 30
MIN_WRITTEN_WORDS = 25


class Scene(TypedDict):
    """The templates for one content unit of the picture."""

    specific: list[str]
    vague: list[str]


class Phrases(TypedDict):
    """The templates in phrases.yaml."""

    words: dict[str, str]
    scenes: list[Scene]
    links: str
    openings: str
    asides: list[str]
    closings: str
    instructions: str
    prompts: str
    thanks: str
    fillers: str
    pauses: str
    events: str


class Turn(NamedTuple):
    """A CHAT main tier. `speaker_code` is PAR for the participant and INV for the examiner."""

    speaker_code: str
    text: str


def read_phrases() -> Phrases:
    """Return the packaged templates."""
    return read_yaml(Path(__file__).with_name("phrases.yaml"))


class SyntheticSpeaker:
    """A speaker whose `quantile`, from 0 to 1, determines the label, severity and MMSE score.

    Speech depends on severity plus independent speaker traits, so the two groups overlap.
    """

    def __init__(self, phrases: Phrases, rng: Random, quantile: float) -> None:
        self.phrases, self.rng = phrases, rng
        self.label = "Control" if quantile < CONTROL_FRACTION else "AD"
        progression = max(0, (quantile - CONTROL_FRACTION) / (1 - CONTROL_FRACTION))
        self.severity = 0.2 * quantile + progression * progression
        expected_mmse = 29.7 - 2 * quantile - 12 * progression * progression
        self.mmse = min(30, round(expected_mmse + self._sample_noise(0.7)))
        self.age = round(68 + 5 * quantile + self._sample_noise(6))
        self.sex = self._sample_choice(["female", "male"])
        self.education = round(14 - quantile + self._sample_noise(2.5))
        self.impairment_offset = self._sample_noise(0.1)
        self.hesitancy, self.verbosity = rng.random(), rng.random()
        self.preferred_choices: dict[str, str] = {}

    @property
    def impairment(self) -> float:
        """The degree of speech impairment, from 0 to 1."""
        return min(1, max(0, self.severity + self.impairment_offset))

    def advance_one_year(self) -> None:
        """Update the age and, for a speaker with AD, the severity and the score."""
        self.age += 1
        if self.label == "AD":
            self.severity += 0.1
            self.mmse -= int(3 * self.rng.random())

    def generate_written_answer(self) -> str:
        """Return a written description, which has no disfluencies and is less vague than speech."""
        sentences: list[str] = []
        for scene in self._shuffle_scenes():
            sentence = self._describe_scene(scene, vagueness_reduction=0.15)
            sentences.append(sentence.capitalize().replace(" i ", " I "))
            if len(" ".join(sentences).split()) >= MIN_WRITTEN_WORDS:
                break
        return ". ".join(sentences) + "."

    def generate_dialogue(self) -> tuple[list[Turn], list[tuple[int, int]]]:
        """Return the turns of one visit, and a simulated (start, end) in ms for each."""
        turns, timestamps, end = [], [], 0
        for turn in self._generate_turns():
            start = end + round(200 + (900 + 1500 * self.impairment) * self.rng.random())
            end = start + round(len(turn.text.split()) * (300 + 120 * self.rng.random()))
            turns.append(turn)
            timestamps.append((start, end))
        return turns, timestamps

    def _generate_turns(self) -> Iterator[Turn]:
        phrases, impairment = self.phrases, self.impairment
        yield Turn("INV", self._expand_template(phrases["instructions"]))
        if self._sample_bernoulli(0.6):
            yield Turn("PAR", self._insert_disfluencies(self._expand_template(phrases["openings"])))
        scene_count = round(8.5 + 3 * self.verbosity - 3 * impairment)
        for scene in self._shuffle_scenes()[:scene_count]:
            has_link = self._sample_bernoulli(0.45)
            link = self._expand_template(phrases["links"]) + " " if has_link else ""
            yield Turn("PAR", self._insert_disfluencies(link + self._describe_scene(scene)))
            if self._sample_bernoulli(0.05 + 0.1 * self.verbosity + 0.6 * impairment * impairment):
                aside = self._expand_template(self._sample_choice(phrases["asides"]))
                yield Turn("PAR", self._insert_disfluencies(aside))
            if self._sample_bernoulli(0.05 + 0.1 * impairment):
                yield Turn("INV", self._expand_template(phrases["prompts"]))
        yield Turn("PAR", self._insert_disfluencies(self._expand_template(phrases["closings"])))
        yield Turn("INV", self._expand_template(phrases["thanks"]))

    def _shuffle_scenes(self) -> list[Scene]:
        """Return all scenes, sorted by salience rank plus noise."""
        scenes = self.phrases["scenes"]
        order = sorted(range(len(scenes)), key=lambda index: index + self._sample_noise(2.5))
        return [scenes[index] for index in order]

    def _describe_scene(self, scene: Scene, vagueness_reduction: float = 0) -> str:
        is_vague = self._sample_bernoulli(0.15 + 0.85 * self.impairment - vagueness_reduction)
        templates = scene["vague"] if is_vague else scene["specific"]
        return self._expand_template(self._sample_choice(templates))

    def _expand_template(self, template: str) -> str:
        """Expand `$name` and `{a|b}`. A choice usually repeats the speaker's preferred option."""

        def choose_option(match: re.Match[str]) -> str:
            option = self._sample_choice(match[1].split("|"))
            if self._sample_bernoulli(0.6):
                return self.preferred_choices.setdefault(match[1], option)
            return option

        text = re.sub(r"\$(\w+)", lambda match: self.phrases["words"][match[1]], template)
        while "{" in text:
            text = re.sub(r"\{([^{}]*)\}", choose_option, text)
        return " ".join(text.split())

    def _insert_disfluencies(self, sentence: str) -> str:
        """Add CHAT codes for fillers, pauses, repetitions, fragments, events and the terminator."""
        rate = 0.02 + 0.1 * self.hesitancy + 0.06 * self.impairment
        words, tokens = sentence.removesuffix(" ?").split(), []
        for index, word in enumerate(words):
            if self._sample_bernoulli(rate):
                # Repeated entries are sampling weights.
                codes = [self.phrases["fillers"]] * 3 + [self.phrases["pauses"]] * 2
                codes.append(f"&+{word[:2]}" if len(word) > 4 else f"{word} [/]")
                if word in ("he", "she"):
                    codes += ["she [//]" if word == "he" else "he [//]"] * 3
                if index + 1 < len(words):
                    codes.append(f"<{word} {words[index + 1]}> [/]")
                tokens.append(self._expand_template(self._sample_choice(codes)))
            drops_g = word.endswith("ing") and "thing" not in word and self._sample_bernoulli(0.06)
            tokens.append(f"{word[:-1]}(g)" if drops_g else word)
        if self._sample_bernoulli(0.06):
            tokens.append(self._expand_template(self.phrases["events"]))
        if sentence.endswith("?"):
            terminator = "?"
        else:
            terminator = "+..." if self._sample_bernoulli(rate / 2) else "."
        return " ".join([*tokens, terminator])

    def _sample_noise(self, std: float) -> float:
        """Return an approximately normal value with mean 0, as a sum of three uniform values."""
        return (self.rng.random() + self.rng.random() + self.rng.random() - 1.5) * 2 * std

    def _sample_bernoulli(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _sample_choice(self, options: Sequence[str]) -> str:
        return options[int(self.rng.random() * len(options))]
