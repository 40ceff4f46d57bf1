"""Explainable classification by latent features: ECLF and ECLF-CS."""
