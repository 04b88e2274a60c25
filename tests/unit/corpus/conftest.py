import random
import shutil
import wave
from pathlib import Path

import numpy as np
import pytest

from cogledger.corpus.read import read_corpus
from cogledger.study.settings.corpus import CorpusParams

INPUTS = Path(__file__).with_name("inputs")


class CorpusBuilder:
    """Writes synthetic files into a corpus directory, and reads the result."""

    def __init__(self, directory):
        self.directory = directory
        self.signal_count = 0

    def copy_fixture(self, name):
        shutil.copytree(INPUTS / name, self.directory, dirs_exist_ok=True)

    def write_file(self, name, content, encoding="utf-8"):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    def write_transcripts(self, *names):
        for name in names:
            self.write_file(name, "the boy takes a cookie.")

    def write_labeled_transcripts(self, word_lists):
        """Write s0.txt, s1.txt and so on, and a label table with one speaker for each."""
        for index, words in enumerate(word_lists):
            self.write_file(f"s{index}.txt", " ".join(words))
        rows = "".join(f"s{index},AD\n" for index in range(len(word_lists)))
        self.write_file("labels.csv", "file,label\n" + rows)

    def write_chat(
        self, name, *tiers, participants="PAR Participant, INV Investigator", fields="|||"
    ):
        """Write a CHAT file. `fields` is age|sex|group|education for the @ID headers."""
        age, sex, group, education = fields.split("|")
        lines = ["@UTF8", "@Begin", "@Languages:\teng", f"@Participants:\t{participants}"]
        for participant in participants.split(", "):
            code, role = participant.split()
            lines.append(f"@ID:\teng|made|{code}|{age}|{sex}|{group}||{role}|{education}||")
        lines += [*(tiers or ["*PAR:\tthe stool tips ."]), "@End\n"]
        self.write_file(name, "\n".join(lines))

    def write_wav(self, name, samples=None, rate=8000):
        samples = self.generate_signal() if samples is None else samples
        with wave.open(str(self.write_file(name, b"")), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes((samples * 32767).astype("<i2").tobytes())

    @staticmethod
    def generate_words(seed, word_count=60):
        vocabulary = [f"w{index}" for index in range(150)]
        return random.Random(seed).choices(vocabulary, k=word_count)

    def generate_signal(self, duration_s=1, rate=8000):
        """Return an amplitude-modulated tone with a random pitch contour, new on each call."""
        self.signal_count += 1
        rng = np.random.default_rng(self.signal_count)
        time = np.arange(int(duration_s * rate)) / rate
        pitch = np.repeat(rng.uniform(100, 600, int(duration_s * 10) + 1), rate // 10)[: len(time)]
        return 0.4 * np.sin(2 * np.pi * np.cumsum(pitch) / rate) * np.sin(2 * time) ** 2

    def read_corpus(self, labels=None, **settings):
        return read_corpus(self.directory, labels, CorpusParams(**settings))

    def get_blocking_problems(self, **settings):
        """Return one formatted line for each problem of severity `error` or `bias`."""
        return [
            f"{p.severity} {p.file}: {p.message} {p.remedy}"
            for p in self.read_corpus(**settings).problems
            if p.severity != "note"
        ]

    def get_notes(self, **settings):
        problems = self.read_corpus(**settings).problems
        return "\n".join(f"{p.file}: {p.message}" for p in problems if p.severity == "note")

    def get_fields(self, *names, **settings):
        """Return the fields `names` of each recording, and assert that no problem is blocking."""
        assert self.get_blocking_problems(**settings) == []
        recordings = self.read_corpus(**settings).recordings
        return {r.recording: tuple(getattr(r, name) for name in names) for r in recordings}


@pytest.fixture
def builder(tmp_path):
    (tmp_path / "corpus").mkdir()
    return CorpusBuilder(tmp_path / "corpus")
