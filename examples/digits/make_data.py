"""Trains the digit classifier in PyTorch and writes this folder's data files.

The images are the "Optical Recognition of Handwritten Digits" data set of
E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository, under
CC BY 4.0, as scikit-learn ships it.
"""

from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

HERE = Path(__file__).parent


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    pixels, digits = load_digits(return_X_y=True)
    train_images, images, train_labels, labels = train_test_split(
        pixels.astype(np.uint8), digits, test_size=360, random_state=0, stratify=digits
    )

    model = torch.nn.Sequential(
        OrderedDict(
            fc1=torch.nn.Linear(64, 32),
            relu=torch.nn.ReLU(),
            fc2=torch.nn.Linear(32, 10),
        )
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=1e-4)
    for _ in range(300):
        optimizer.zero_grad()
        logits = model(torch.tensor(train_images) / 16)
        torch.nn.functional.cross_entropy(logits, torch.tensor(train_labels)).backward()
        optimizer.step()

    model.add_module("softmax", torch.nn.Softmax(dim=-1))
    inputs = torch.tensor(images) / 16
    torch.onnx.export(
        model.eval(),
        (inputs,),
        HERE / "model.onnx",
        input_names=["pixels"],
        output_names=["probabilities"],
        dynamic_axes={"pixels": {0: "batch"}, "probabilities": {0: "batch"}},
        dynamo=False,
    )
    probabilities = model(inputs).detach().numpy()
    np.save(HERE / "training_images.npy", train_images)
    np.save(HERE / "training_labels.npy", train_labels)
    np.save(HERE / "images.npy", images)
    np.save(HERE / "pixels.npy", inputs.numpy())
    np.save(HERE / "labels.npy", labels)
    np.save(HERE / "pytorch_probabilities.npy", probabilities)
    print(f"accuracy: {np.mean(probabilities.argmax(axis=-1) == labels):.3f}")


if __name__ == "__main__":
    main()
