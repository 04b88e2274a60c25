from types import SimpleNamespace

import pandas as pd
import pyreadstat

from cogledger.inputs.user_table import load_user_table
from cogledger.study.settings.corpus import CorpusParams


def test_spss_features_keep_their_codes_and_match_other_spellings_of_a_visit(tmp_path):
    table = pd.DataFrame({"speaker": [7, 8], "visit": [1, 1], "sex": [1, 2], "rate": [2.5, 99]})
    pyreadstat.write_sav(
        table,
        tmp_path / "mine.sav",
        variable_value_labels={"sex": {1: "female", 2: "male"}},
        missing_ranges={"rate": [99]},
    )
    visits = pd.DataFrame({"speaker": ["7", "8"], "visit": ["01", "01"]})
    cohort = SimpleNamespace(
        corpus=None,
        visits=visits,
        require_table=lambda schema: visits.assign(recording=["a", "b"]),
        align_table=lambda features: features,
    )
    features = load_user_table(cohort, tmp_path, "mine.sav", CorpusParams()).values
    assert features.fillna(-1).to_dict("list") == {"sex": [1, 2], "rate": [2.5, -1]}
