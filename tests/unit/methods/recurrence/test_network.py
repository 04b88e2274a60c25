"""The Siamese network's loss and layers."""

from itertools import product

import numpy as np
import pytest
import torch
from support.synthetic_data import create_training_data, create_visits
from torch import nn

from cogledger.catalog.families.recurrence import PAPER_SETTINGS, RecurrenceParams
from cogledger.features.recurrence import RecurrencePlotter
from cogledger.methods.recurrence.method import Siamese
from cogledger.methods.recurrence.network import compute_contrastive_loss


def test_contrastive_loss_matches_equation_2():
    embeddings = torch.tensor([[0.0, 0], [0, 0], [0.3, 0.4], [3, 4]], requires_grad=True)
    pair_weights = torch.zeros(4, 4)
    pair_weights[0, 1:] = 1
    positive_loss = compute_contrastive_loss(embeddings, torch.ones(4, 4), pair_weights)
    assert positive_loss.item() == pytest.approx((0.5**2 + 5**2) / 2)
    negative_loss = compute_contrastive_loss(embeddings, torch.zeros(4, 4), pair_weights)
    negative_loss.backward()
    assert negative_loss.item() == pytest.approx((1 + 0.5**2) / 2, abs=1e-5)
    assert embeddings.grad.isfinite().all()


def test_paper_preset_has_the_published_layers():
    training = create_training_data(create_visits(0, 12))
    method = Siamese(
        **RecurrenceParams(**PAPER_SETTINGS | {"epochs": 1, "padded": False}).model_dump()
    )
    model = method.fit_network(training).model
    reference = nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(64 * 30 * 30, 128), nn.ReLU()),
    )
    parameters = product({"first": 0, "second": 3, "dense": 7}.items(), ["weight", "bias"])
    reference.load_state_dict(
        {f"{i}.{kind}": torch.tensor(model[f"{name}.{kind}"]) for (name, i), kind in parameters}
    )
    images = np.array(
        [RecurrencePlotter().render_image(t, 128) for t in training.rows.inputs["text"]]
    )
    expected = reference(torch.tensor(images)[:, None]).detach().numpy()
    assert expected.any()
    np.testing.assert_allclose(method.embed_rows(model, training.rows), expected, atol=1e-4)
