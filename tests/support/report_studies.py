"""Studies whose stage outputs and runs are written directly, from synthetic data."""

import re
import shutil
from base64 import b64decode
from dataclasses import asdict, replace

import numpy as np

from cogledger.catalog.params import Params
from cogledger.catalog.selection import select_variants
from cogledger.catalog.specs import Variant
from cogledger.core.files import encode_json
from cogledger.core.git import run_git
from cogledger.core.hashing import hash_values
from cogledger.llm.calls import Call, Reply, Request
from cogledger.llm.ledger import serialize_calls
from cogledger.report.data import ReportData
from cogledger.report.document import build_sections
from cogledger.results.record import RunRecord
from cogledger.results.repository import write_run
from cogledger.study.schemas.annotation import ANNOTATION_METADATA_PATH, DISCOURSE
from cogledger.study.schemas.corpus import CORPUS_METADATA_PATH, VISITS
from cogledger.study.schemas.evaluation import TARGETS_PATH
from cogledger.study.schemas.speech import UTTERANCES
from cogledger.study.schemas.synthetic import REWRITES, SYNTHETIC_VECTORS, get_vectors_schema
from cogledger.study.study import Study
from support import synthetic_data

HTML_MARKUP = "<img src=x onerror=alert(1)>"
# Class names that a spreadsheet, mathtext or a browser would interpret if they were not escaped.
CLASSES = {"=1+1": ["Control"], f"$a_{HTML_MARKUP}$": ["AD"]}
# It appears in speech, paths, hosts and reasons, and must appear in no export.
PRIVATE_NAME = "Quixote"
USER_TABLE = f"data/raw/{PRIVATE_NAME}.csv"
VARIANTS = {variant.name: variant for variant in select_variants(Params())}
# These families are slow to fit, so a logistic regression produces their predictions.
STUBBED_FAMILIES = ("fusion", "recurrence")
STUB_INPUTS = {"fusion/lstm": "words", "fusion/cnn": "length"}


def create_visits(speaker_count=40, **columns):
    """Return one visit per speaker, with demographics. Exactly two speakers are under 60."""
    defaults = {
        "age": [55, 58, *np.resize([65, 75, 75], speaker_count - 2)],
        "education": 12,
        "sex": np.resize(["female", "male"], speaker_count),
        "site": None,
        "written": None,
    }
    return synthetic_data.create_visits(0, speaker_count).assign(**defaults | columns)


def write_file(study, relative_path, content):
    """Write `content`, which is bytes or a JSON value."""
    (path := study.root / relative_path).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else encode_json(content))


def write_table(study, schema, rows):
    dtypes = {column.name: column.type for column in schema.columns}
    write_file(study, schema.path, rows[list(dtypes)].astype(dtypes).to_parquet(index=False))


def create_target(name, classes):
    target = synthetic_data.create_target(name, folds=3, repeats=2)
    return replace(target, classes=classes) if name == "label" else target


def create_study(root, visits, run_names, classes=CLASSES, official=False, **metadata):
    """Return a study with the runs `run_names`. `metadata` overrides the corpus's defaults."""
    root.mkdir(exist_ok=True)
    run_git(root, "init")
    study = Study(root, root)
    metadata = {"layout": "table", "scale": "mmse", "synthetic": False} | metadata
    target_names = sorted({VARIANTS[name].target for name in run_names})
    write_file(study, CORPUS_METADATA_PATH, metadata)
    write_file(study, TARGETS_PATH, {n: asdict(create_target(n, classes)) for n in target_names})
    write_table(study, VISITS, visits)
    for name in run_names:
        add_run(study, visits, VARIANTS[name], classes, official, metadata["synthetic"])
    return study


def add_run(study, visits, variant, classes=CLASSES, official=False, synthetic=False):
    """Evaluate `variant`, and write it as a current run in place of any with its name."""
    fitted = replace(variant, seeds=min(2, variant.seeds))
    if variant.family in STUBBED_FAMILIES:
        input_name = STUB_INPUTS.get(variant.name, "embedding")
        fitted = Variant(variant.name, "label", "Logistic", [input_name])
    target = create_target(variant.target, classes)
    dataset = synthetic_data.create_dataset(visits, fitted, target, official=official)
    result = synthetic_data.evaluate_variant(fitted, dataset)
    run = RunRecord(
        name=variant.name,
        target=variant.target,
        synthetic=synthetic,
        params={
            "family": variant.family,
            "method": variant.method,
            "inputs": [*variant.required_inputs, USER_TABLE],
            **{f"method.{key}": value for key, value in variant.settings.items()},
            "target.classes": list(target.classes) or None,
            "target.minority_below": target.minority_below,
            "corpus.view": "clean",
            "embedding.model": f"/home/{PRIVATE_NAME}/encoder",
            "rewrite.endpoint": f"https://{PRIVATE_NAME}.example/v1",
        },
        data={USER_TABLE: "ab12"},
        code={"source": "cd34", "libraries": {}},
        cohort=dataset.count_speakers(),
        metrics=result.metrics,
    )
    files = {
        "chosen.json": encode_json(result.chosen),
        "predictions.csv": result.predictions[0].to_csv(index=False).encode(),
    }
    (family_directory := study.root / "models" / variant.family).mkdir(parents=True, exist_ok=True)
    shutil.rmtree(study.root / "models" / variant.name, ignore_errors=True)
    write_run(study.store, family_directory, run, files)


def add_speech_outputs(study, visits):
    """Write utterances, embeddings, discourse features, and rewrites with two LLM calls."""
    utterances = visits.assign(verbatim=visits["text"], clean=visits["text"], language="en")
    utterances = utterances.assign(recording=visits["speaker"], position=0, start_ms=0, end_ms=1)
    write_table(study, UTTERANCES, utterances)
    vectors = visits.assign(text=visits["text"].map(hash_values), encoder="e", norm=1.0)
    write_table(study, get_vectors_schema("embedding"), vectors)
    write_table(study, SYNTHETIC_VECTORS, vectors.assign(vector=vectors["vector"] + 1))
    features = visits.assign(features=visits["vector"], calls=[[]] * len(visits))
    write_table(study, DISCOURSE, features)
    write_file(study, ANNOTATION_METADATA_PATH, {"names": [f"C{i}_ratio" for i in range(12)]})
    request = Request("loopback", "stub", [{"role": "user", "content": PRIVATE_NAME}])
    reply = Reply(PRIVATE_NAME, "stop", "stub-1", None, 50, 20)
    calls = [Call(replace(request, attempt=attempt), reply, "2027") for attempt in (1, 2)]
    write_table(study, REWRITES, visits.assign(style="plain", text=PRIVATE_NAME, call=calls[1].id))
    serialized_calls = serialize_calls(calls, {call.id: {"s0001"} for call in calls})
    write_file(study, REWRITES.calls, serialized_calls)


def build_blocks(study, public=False):
    """Return the report's tables and charts by name, and all of its paragraphs as "text"."""
    sections = build_sections(ReportData(study, public))
    blocks = [block for section in sections.values() for block in section]
    text = " ".join(block for block in blocks if isinstance(block, str))
    return {block.name: block for block in blocks if not isinstance(block, str)} | {"text": text}


def list_chart_names(html):
    return re.findall(r'class="chart" data-name="([\w-]+)"', html)


def read_decoded_text(path):
    """Return a file's text, with each embedded SVG image decoded."""
    pattern = r"data:image/svg\+xml;base64,([^\"]+)"
    return re.sub(pattern, lambda match: b64decode(match[1]).decode(), path.read_text())
