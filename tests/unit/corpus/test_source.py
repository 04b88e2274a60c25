import pytest

from cogledger.core.errors import UserError
from cogledger.corpus.read import read_corpus


def test_missing_directory_or_label_table_is_named_in_the_error(builder):
    with pytest.raises(UserError, match="nowhere does not exist"):
        read_corpus(builder.directory / "nowhere")
    with pytest.raises(UserError, match=r"--labels .*nothing\.csv"):
        builder.read_corpus(builder.directory / "nothing.csv")


@pytest.mark.parametrize("name", ["exclude.txt", "exclude.xls", "exclusions.csv", "a/exclude.csv"])
def test_unapplied_exclusion_list_blocks_the_pipeline(builder, name):
    builder.write_labeled_transcripts([builder.generate_words(0)])
    builder.write_file(name, "file,reason\ns0,withdrew\n")
    [problem] = builder.get_blocking_problems()
    assert problem.startswith(f"bias {name}") and "Save it as exclude.csv" in problem
