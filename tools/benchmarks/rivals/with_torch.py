import torch

from .library import DifferentiatingLibrary


class Torch(DifferentiatingLibrary):
    """In eager mode."""

    def upload(self, array):
        return torch.from_numpy(array).to(self.device)

    def download(self, array):
        return array.cpu().numpy()

    def wait(self, result):
        if self.device == "cuda":
            torch.cuda.synchronize()

    def grad(self, loss, *weights):
        leaves = [weight.detach().requires_grad_() for weight in weights]
        return torch.autograd.grad(loss(*leaves), leaves)

    def sort(self, x):
        return torch.sort(x).values

    def softmax(self, rows):
        return torch.softmax(rows, 1)


LIBRARY = Torch("PyTorch", torch, torch.__version__, "cuda" if torch.cuda.is_available() else "cpu")
