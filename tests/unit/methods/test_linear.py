"""The linear baselines."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from support.synthetic_data import (
    create_dataset,
    create_visits,
    evaluate_variant,
    fit_split,
    select_variant,
)

from cogledger.catalog.methods import create_method
from cogledger.evaluation.contract import Rows
from cogledger.features.words import split_words

TFIDF = select_variant("baseline/tfidf")


def test_rare_class_is_recalled():
    visits = create_visits(2, 120, signal=1)
    visits = visits.drop(visits[visits["label"] == "AD"].index[14:])
    metrics = evaluate_variant(TFIDF, create_dataset(visits, TFIDF)).metrics
    assert min(metrics["recall_AD"], metrics["recall_Control"]) > 0.6


def test_tfidf_logits_equal_scikit_learns_up_to_the_intercept():
    visits = create_visits(3)
    data = create_dataset(visits, TFIDF)
    split = next(data.iterate_splits())
    model = fit_split(TFIDF, data, split).model
    probabilities = create_method(TFIDF).predict(model, Rows(data.inputs))
    vectorizer = TfidfVectorizer(analyzer=split_words).fit(visits["text"][split.train])
    vectors = vectorizer.transform(visits["text"])
    reference = LogisticRegression(class_weight="balanced", tol=1e-6)
    reference.fit(vectors[split.train], data.targets[split.train])
    logits = np.log(probabilities[:, 1] / probabilities[:, 0])
    assert np.ptp(logits - reference.decision_function(vectors)) < 1e-4
