"""Writes the tiny models of these tests into a folder."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

RANDOM = np.random.default_rng(0)
WEIGHTS = {
    "kernel": RANDOM.normal(size=(6, 3, 3, 3)).astype(np.float32),
    "dense": RANDOM.normal(size=(24, 5)).astype(np.float32),
}
# It pools each quarter of an image by itself, so that a flip or a shift shows.
ENCODER = """{
    features = Conv(pixels, kernel)
    active = Relu(features)
    pooled = AveragePool <kernel_shape = [7, 7], strides = [7, 7]> (active)
    flat = Flatten(pooled)
    embedding = MatMul(flat, dense)
}"""
MODELS = {
    "encoder": "(float[N, 3, 16, 16] pixels) => (float[N, 5] embedding)" + ENCODER,
    "free_encoder": "(float[N, 3, H, W] pixels) => (float[N, D] embedding)" + ENCODER,
    "twice": "(float[N, 2] observation) => (float[N, 2] y) { y = Add(observation, observation) }",
    "twice_of_three": "(float[3, 2] observation) => (float[3, 2] y) { y = Add(observation, observation) }",
    "twice_of_one": "(float[1, 2] observation) => (float[1, 2] y) { y = Add(observation, observation) }",
    "half": "(float16[N, 2] x) => (float16[N, 2] y) { y = Neg(x) }",
    "same": "(float[N, W] x) => (float[N, W] y) { y = Identity(x) }",
    "pair": """(float[N, 2] a, int64[N] n) => (float[N, 4] both, int64[N] m, bool[N, 2] positive)
        <float zero = {0}> { both = Concat <axis = 1> (a, a)  m = Neg(n)  positive = Greater(a, zero) }""",
    "log_prob": """(float[N, 2] observation, float[N, 2] action) => (float[N] log_prob) <int64[1] last = {1}> {
        gap = Sub(action, observation)
        total = ReduceSumSquare <keepdims = 0> (gap, last)
        log_prob = Neg(total)
    }""",
    "controller": """(float[N, 1] gain, float[N, 2] observation) => (float[N, 2] action) {
        action = Mul(gain, observation)
    }""",
    "table": "(int64[N] index) => (float[N] y) <float[3] rows = {10, 20, 30}> { y = Gather(rows, index) }",
    "total": "(float[N, 2] x) => (float y) { y = ReduceSum <keepdims = 0> (x) }",
    "assumes_one": "(float[N, 2] x) => (float[N, 2] y) <int64[2] shape = {1, 2}> { y = Reshape(x, shape) }",
    "text": "(float[N, 2] x) => (float[N, 2] y, string[N, 2] words) { y = Neg(x)  words = Cast <to = 8> (x) }",
    "reads_text": "(string[N, 2] x) => (float[N, 2] y) { y = Cast <to = 1> (x) }",
    "unknown": "(float[N, 2] x) => (float[N, 2] y) { y = NoSuchOperator(x) }",
    # ONNX Runtime warns of a weight that nothing uses.
    "untidy": "(float[N, 2] x) => (float[N, 2] y) <float unused = {1}> { y = Neg(x) }",
}


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in MODELS.items():
        model = parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {name}_model {text}')
        model.graph.initializer.extend(numpy_helper.from_array(w, key) for key, w in WEIGHTS.items() if key in text)
        onnx.save(model, folder / f"{name}.onnx")
    (folder / "split.data").unlink(missing_ok=True)
    model = onnx.load(folder / "encoder.onnx")
    onnx.save(model, folder / "split.onnx", save_as_external_data=True, location="split.data", size_threshold=0)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
