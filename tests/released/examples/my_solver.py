"""A solver of your own needs keyword arguments, `fit` and `predict`. `coef_` is optional."""

import numpy as np


class Ridge:
    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Ridge":
        """X has the shape (samples, *shape)."""
        flat = X.reshape(len(X), -1)
        weights = np.linalg.solve(flat @ flat.T + self.alpha * np.eye(len(X)), y)
        self.coef_ = (weights @ flat).reshape(X.shape[1:])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X.reshape(len(X), -1) @ self.coef_.ravel()
