"""From a corpus's columns and file formats to the inputs of the controls."""

import av
import numpy as np
import pytest

from cogledger.core.errors import UserError
from cogledger.corpus.read import read_corpus
from cogledger.inputs.cohort import Cohort, MissingInputError
from cogledger.inputs.load import load_input
from cogledger.pipeline.outputs import InMemoryOutputs
from cogledger.pipeline.steps.corpus import build_corpus_tables
from cogledger.study.schemas.corpus import CONFOUNDERS, RECORDINGS
from cogledger.study.schemas.speech import UTTERANCES
from cogledger.study.settings.corpus import CorpusParams

LABEL_TABLE = """file,label,age,site,Hearing loss,Rater
a,AD,70,x,"2,5",Ann
b,AD,80,y,NA,ann
c,Control,,x,40,Bo
"""


def load_cohort(builder, **settings):
    tables = build_corpus_tables(builder.read_corpus(**settings), builder.directory)
    outputs = InMemoryOutputs(builder.directory)
    outputs.tables |= {RECORDINGS: tables.recordings, CONFOUNDERS: tables.confounders}
    outputs.tables[UTTERANCES] = tables.transcripts
    return Cohort(outputs, tables.visits, "verbatim")


@pytest.fixture
def labeled(builder):
    builder.write_transcripts("a.txt", "b.txt", "c.txt")
    builder.write_file("labels.csv", LABEL_TABLE)
    return builder


@pytest.mark.parametrize("names", [[], ["hearing loss"], ["Rater"], ["hearing loss", "Rater"]])
def test_named_columns_join_the_demographics_and_the_site(labeled, names):
    loaded = load_input(load_cohort(labeled, confounders=names), "confounders")
    expected = {"age": [70, 80, np.nan], "site=x": [1, 0, 1], "site=y": [0, 1, 0]}
    if "hearing loss" in names:
        expected["column hearing loss"] = [2.5, np.nan, 40]
    if "Rater" in names:
        expected |= {"column Rater=ann": [1, 1, 0], "column Rater=bo": [0, 0, 1]}
    np.testing.assert_equal(loaded.values.to_dict("list"), expected)
    assert set(loaded.params["confounders"]) == {"age", "site", *names}


@pytest.mark.parametrize(
    ("name", "message"), [("Ratter", "Did you mean Rater"), ("label", "already read as `label`")]
)
def test_absent_or_already_read_column_is_refused(labeled, name, message):
    with pytest.raises(UserError, match=message):
        labeled.read_corpus(confounders=[name])


def test_text_in_a_numeric_column_is_refused(labeled):
    labeled.write_file("labels.csv", LABEL_TABLE.replace("NA", "mild"))
    with pytest.raises(UserError, match=r"b\.txt: the Hearing loss `mild` is not a number"):
        load_cohort(labeled, confounders=["Hearing loss"])


def test_external_corpus_may_lack_the_configured_columns(labeled):
    # The study's own corpus has its classes in `dx`, and a confounder named `label`.
    settings = CorpusParams(columns={"label": "dx"}, confounders=["income", "label", "Rater"])
    recordings = read_corpus(labeled.directory, settings=settings, is_external=True).recordings
    assert (recordings[2].label, recordings[2].confounders) == ("Control", {"Rater": "Bo"})


def test_sample_rate_and_codec_are_confounders(builder):
    builder.write_wav("a.wav", rate=8000)
    builder.write_wav("b.wav", rate=16000)
    samples = (builder.generate_signal() * 32767).astype("i2")
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.sample_rate = 8000
    with av.open(str(builder.directory / "c.flac"), "w") as container:
        stream = container.add_stream("flac", rate=8000, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    builder.write_file("labels.csv", "file,label\na,AD\nb,AD\nc,Control\n")
    table = load_input(load_cohort(builder), "confounders").values
    assert table["sample rate=16000"].tolist() == [0, 1, 0]
    assert table["codec=pcm_s16le"].tolist() == [1, 1, 0]
    assert table["codec=flac"].tolist() == [0, 0, 1]


def test_language_is_a_confounder_and_selects_the_fillers(builder):
    for name in "ab":
        builder.write_chat(f"{name}.cha", "*PAR:\tum tigre um gorila .")
    builder.write_file("b.cha", (builder.directory / "b.cha").read_text().replace("eng", "por"))
    builder.write_file("labels.csv", "file,label\na,AD\nb,Control\n")
    cohort = load_cohort(builder)
    table = load_input(cohort, "confounders").values
    assert table.to_dict("list") == {"language=en": [1, 0], "language=pt": [0, 1]}
    first, second = load_input(cohort, "metadata").values
    assert (first != second).nnz == 2
    assert (load_input(cohort, "measures").values["fillers"] ** 2).tolist() == pytest.approx(
        [0.5, 0]
    )


def test_corpus_without_a_varying_confounder_names_the_remedy(labeled):
    labeled.write_file("labels.csv", "file,label,age\na,AD,70\nb,AD,70\nc,Control,70\n")
    with pytest.raises(MissingInputError, match="a confounder that varies: add `age`"):
        load_input(load_cohort(labeled), "confounders")
