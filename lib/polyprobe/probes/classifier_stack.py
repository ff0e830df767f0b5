"""One training step of many networks of SentEval's classifier at once. `classifier` has the loop around it.

The step is faster than that of a plain torch model in two ways:

- The networks see the same batch, so one large matrix product can replace many small ones.
- The gradients are written out by hand, which is twice as fast as autograd.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from polyprobe.probes._adam import StackedAdam
from polyprobe.probes._products import stack_product
from polyprobe.probes.classifier_network import Weights

Setting = tuple[float, float]  # a dropout rate and a weight decay
# Makes an optimiser to use in place of Adam. It must update each weight on its own, so that networks do not mix.
OptimizerFactory = Callable[[list[Tensor]], torch.optim.Optimizer]

_LEARNING_RATE = 1e-3  # the default of torch's Adam, which SentEval takes


class ClassifierStack:
    """Networks of the same shape that train together on the same batches, each with its own setting.

    Attributes:
        parameters: W₁, b₁ and, with a hidden layer, W₂, b₂. Each W is [network, out, in] and each b is
            [network, out, 1]. In this order of axes, the W₁ of all networks form one matrix [network × out, in].
    """

    def __init__(
        self,
        initial: list[Tensor],
        settings: Sequence[Setting],
        device: torch.device,
        optimizer: OptimizerFactory | None = None,
        precision: str = "float32",
    ) -> None:
        """Make a network for each setting. All start as copies of `initial`, which comes from `initial_weights`."""
        self.parameters = [tensor.T.to(device).repeat(len(settings), 1, 1) for tensor in initial]
        dropout_rates, decays = zip(*settings, strict=True)
        self._dropout = torch.tensor(dropout_rates, device=device)[:, None, None]  # [network, 1, 1]
        self._has_dropout = any(dropout_rates)
        self._precision = precision
        self._optimizer: StackedAdam | torch.optim.Optimizer
        if optimizer:
            self._optimizer = optimizer(self.parameters)
            self._decay = torch.tensor(decays, device=device)[:, None, None]
        else:
            self._optimizer = StackedAdam(self.parameters, _LEARNING_RATE, decays)

    @property
    def weights(self) -> Weights:
        """Views of the parameters, with the axes that `classifier_network` takes."""
        return [tensor.mT for tensor in self.parameters]

    def update(self, features: Tensor, targets: Tensor, generator: torch.Generator) -> None:
        """Take one optimiser step for every network, on one batch.

        `features` is [example, dim], and `targets` is one-hot, [class, example]. Either has a first axis `network` if
        the networks do not share it. `generator` draws the dropout noise.
        """
        gradients = self._gradients(features, targets, generator)
        if isinstance(self._optimizer, StackedAdam):
            self._optimizer.step(gradients)
            return
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient.addcmul_(parameter, self._decay)
        self._optimizer.step()

    def keep(self, rows: list[int]) -> None:
        """Drop all networks but those in these rows. It needs our own Adam: torch's optimisers cannot be cut down."""
        assert isinstance(self._optimizer, StackedAdam)
        self._optimizer.keep(rows)
        self.parameters = self._optimizer.parameters
        self._dropout = self._dropout[rows]

    def _gradients(self, features: Tensor, targets: Tensor, generator: torch.Generator) -> list[Tensor]:
        """The gradient of L, the mean cross-entropy, for each parameter. This is what `backward()` would give.

        The first layer computes Z = W₁ Xᵀ + b₁ from the features X. So, given ∂L/∂Z, the gradient of W₁ is
        ∂L/∂Z · X, and that of b₁ is ∂L/∂Z summed over the examples.
        """
        weight, bias, *output_layer = self.parameters
        columns = features.mT.contiguous()  # Xᵀ; the copy takes less time than it saves in the product
        first_output = stack_product(weight, columns, self._precision).add_(bias)  # Z, [network, unit, example]
        if output_layer:
            z_gradient, output_gradients = self._backpropagate_to_first_layer(first_output, targets, generator)
        else:
            z_gradient = _cross_entropy_gradient(first_output, targets)
            output_gradients = []
        weight_gradient = stack_product(z_gradient, features, self._precision)
        return [weight_gradient, z_gradient.sum(dim=2, keepdim=True), *output_gradients]

    def _backpropagate_to_first_layer(
        self, first_output: Tensor, targets: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, list[Tensor]]:
        """Run the rest of the network on Z = `first_output`, which is overwritten.

        Returns ∂L/∂Z, and the gradients of W₂ and b₂. With M the dropout mask, ⊙ the product by elements,
        and D = ∂L/∂logits:

            forward:   H = sigmoid(Z ⊙ M)       logits = W₂ H + b₂
            backward:  ∂L/∂W₂ = D Hᵀ            ∂L/∂Z = (W₂ᵀ D) ⊙ (H − H²) ⊙ M
        """
        weight, bias = self.parameters[2:]
        mask = self._dropout_mask(first_output, generator)
        if mask is not None:
            first_output *= mask
        hidden = first_output.sigmoid_()  # [network, unit, example]
        logits = torch.baddbmm(bias, weight, hidden)  # [network, class, example]

        logit_gradient = _cross_entropy_gradient(logits, targets)
        output_gradients = [logit_gradient.bmm(hidden.mT), logit_gradient.sum(dim=2, keepdim=True)]
        sigmoid_derivative = hidden.addcmul_(hidden, hidden, value=-1)  # H − H², written over H
        z_gradient = sigmoid_derivative.mul_(weight.mT.bmm(logit_gradient))
        if mask is not None:
            z_gradient *= mask
        return z_gradient, output_gradients

    def _dropout_mask(self, first_output: Tensor, generator: torch.Generator) -> Tensor | None:
        """[network, unit, example]: 0 for a dropped unit, and 1 / (1 − rate) for the others. None if all rates are 0.

        All networks compare their rates with the same noise, as they would if each were trained alone from one seed.
        """
        if not self._has_dropout:
            return None
        _, unit_count, example_count = first_output.shape
        noise = torch.rand(example_count, unit_count, generator=generator, device=generator.device)
        # torch's vector instructions need the noise in the order of `first_output`, and a result that is not boolean.
        noise = noise.T.contiguous().to(first_output.device)
        is_kept = torch.ge(noise, self._dropout, out=torch.empty_like(first_output))
        return is_kept.mul_(1 / (1 - self._dropout))


def _cross_entropy_gradient(logits: Tensor, targets: Tensor) -> Tensor:
    """∂(mean cross-entropy)/∂logits = (softmax(logits) − targets) / examples, as [network, class, example]."""
    example_count = logits.shape[2]
    return logits.softmax(dim=1).sub_(targets).div_(example_count)
