"""Logistic regression, solved to its optimum: the default word probe.

For n examples with features xᵢ and labels yᵢ, and the weight decay λ, it minimises

    L(W, b) = −(1/n) Σᵢ log softmax(xᵢ W + b)[yᵢ] + (λ/2) ‖W‖²

L is convex, so L-BFGS finds the same probe from any start. There is no seed or learning rate, and a small task is
fitted as fully as a large one.
"""

import torch
from torch import Tensor

from polyprobe.probes.classifier import SearchResult
from polyprobe.probes.classifier_network import Split, Weights, accuracies
from polyprobe.probes.settings import Classifier
from polyprobe.training.kernels import linear

_MIN_GAIN = 1e-4  # Solving ends when an iteration lowers L by less than this.
_REMEMBERED_STEPS = 10  # from which L-BFGS estimates the curvature


def search_linear(train: Split, dev: Split, classes: int, options: Classifier) -> SearchResult:
    """Solve for each of `options.weight_decay`. The first with the best accuracy on dev wins."""
    solver = solve if options.scale == "standard" else solve_unscaled
    results = []
    for decay in options.weight_decay:
        weights, iterations = solver(train, classes, decay, options.max_epochs)
        [dev_accuracy] = accuracies(weights, dev)
        choice = {
            "hidden": 0,
            "dropout": 0.0,
            "weight_decay": decay,
            "epochs": iterations,
            "dev_accuracy": dev_accuracy,
        }
        results.append(SearchResult(choice, weights, settings_tried=len(options.weight_decay)))
    return max(results, key=lambda result: result.choice["dev_accuracy"])


def solve_unscaled(train: Split, classes: int, decay: float, max_iterations: int) -> tuple[Weights, int]:
    """Like `solve`, for features of any size. One huge feature would make its first steps so short that it stops.

    With z = (x − μ) / s, the same L has the weights V = s W, the bias c = b + μ W and the decay λ / s².
    """
    variance, mean = torch.var_mean(train.features, dim=0, correction=0)  # each [dim]
    spread = (variance + decay).sqrt()
    spread[spread == 0] = 1
    standard = Split((train.features - mean) / spread, train.labels)
    (standard_weight, standard_bias), iterations = solve(standard, classes, decay / spread**2, max_iterations)
    weight = standard_weight / spread[:, None]  # [1, dim, class]
    return [weight, standard_bias - mean @ weight], iterations


def solve(train: Split, classes: int, decay: float | Tensor, max_iterations: int) -> tuple[Weights, int]:
    """The weights that minimise L, as `classifier_network` takes them, and the iterations that it took.

    `decay` is one number, or one for each feature.
    """
    features = train.features  # [example, dim]
    example_count, dim = features.shape
    weight = features.new_zeros(classes, dim)  # Wᵀ, since the softmax is faster with the classes first
    bias = features.new_zeros(classes, 1)
    one_hot = (train.labels == torch.arange(classes, device=features.device)[:, None]).float()  # [class, example]

    def loss_and_gradients() -> Tensor:
        """With D = (softmax − one-hot) / n, the gradient of Wᵀ is D X + λ Wᵀ, and that of b is D's sum."""
        logits = linear(features, weight).T.contiguous() + bias  # [class, example]
        log_probabilities = logits.log_softmax(dim=0)
        output_gradient = (log_probabilities.exp() - one_hot) / example_count
        weight.grad = linear(output_gradient, features.T) + decay * weight
        bias.grad = output_gradient.sum(dim=1, keepdim=True)
        return -(one_hot * log_probabilities).sum() / example_count + (decay * weight.square()).sum() / 2

    optimizer = torch.optim.LBFGS(
        [weight, bias],
        max_iter=max_iterations,
        tolerance_change=_MIN_GAIN,
        history_size=_REMEMBERED_STEPS,
        line_search_fn="strong_wolfe",
    )
    optimizer.step(loss_and_gradients)
    return [weight.T[None], bias.T[None]], optimizer.state[weight]["n_iter"]
