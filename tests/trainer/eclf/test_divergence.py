import math

import pytest
import torch

from trainer.eclf.divergence import mean_kl, split_kl
from trainer.eclf.network import Gaussian

SIGMA = 0.4


def estimate(covariance, pictures=4096, batch=512):
    """Posteriors whose mixture is a Gaussian with this covariance, taken in batches as in training."""
    torch.manual_seed(0)
    of_means = covariance - SIGMA**2 * torch.eye(len(covariance))
    means = torch.randn(pictures, len(covariance)) @ torch.linalg.cholesky(of_means).T
    posteriors = [Gaussian(each, torch.full_like(each, 2 * math.log(SIGMA))) for each in means.split(batch)]
    return torch.tensor([split_kl(each, each.sample(), pictures) for each in posteriors]).mean(0).tolist()


@pytest.mark.parametrize(("dimensions", "correlation"), [(2, 0.0), (2, 0.5), (2, 0.8), (3, 0.7)])
def test_total_correlation_is_that_of_a_known_gaussian(dimensions, correlation):
    covariance = torch.full((dimensions, dimensions), correlation).fill_diagonal_(1.0)
    total_correlation, dimension_kl = estimate(covariance)
    assert total_correlation == pytest.approx(-torch.logdet(covariance).item() / 2, abs=0.04)
    assert dimension_kl == pytest.approx(0, abs=0.02)


def test_dimension_wise_kl_is_that_of_a_known_gaussian():
    variances = [0.3, 3.0]
    expected = sum(variance - 1 - math.log(variance) for variance in variances) / 2
    assert estimate(torch.diag(torch.tensor(variances)))[1] == pytest.approx(expected, abs=0.06)


def test_mean_kl_matches_torch_distributions():
    posterior = Gaussian(torch.tensor([[0.5, -2.0]]), torch.tensor([[-1.0, 0.3]]))
    ours = torch.distributions.Normal(posterior.mean, posterior.sigma)
    expected = torch.distributions.kl_divergence(ours, torch.distributions.Normal(0.0, 1.0)).mean()
    assert mean_kl(posterior).item() == pytest.approx(expected.item())
