"""The KL term, split as in beta-TCVAE."""

import math

import torch
from torch import Tensor

from trainer.eclf.network import Gaussian


def split_kl(posterior: Gaussian, samples: Tensor, pictures: int) -> tuple[Tensor, Tensor]:
    """Total correlation and dimension-wise KL in nats, from a batch of a set of `pictures`.

    The density over the whole set is estimated by stratified sampling: a sample's own picture stands for
    one picture of the set, and the rest of the batch for all the others.
    """
    batch = len(samples)
    # Rows are samples and columns are posteriors. The Gaussian's constant cancels in both results.
    scaled = (samples[:, None] - posterior.mean) / posterior.sigma
    log_density = -(scaled.square() + posterior.log_variance) / 2
    log_weight = torch.where(
        torch.eye(batch, dtype=torch.bool, device=samples.device),
        -math.log(pictures),
        math.log((pictures - 1) / pictures / (batch - 1)),
    )
    joint = (log_density.sum(2) + log_weight).logsumexp(1)
    marginals = (log_density + log_weight[..., None]).logsumexp(1).sum(1)
    prior = -samples.square().sum(1) / 2
    return (joint - marginals).mean(), (marginals - prior).mean()


def mean_kl(posterior: Gaussian) -> Tensor:
    """The whole KL divergence from the standard normal, for an average dimension."""
    variance = posterior.log_variance.exp()
    return (posterior.mean.square() + variance - posterior.log_variance - 1).mean() / 2
