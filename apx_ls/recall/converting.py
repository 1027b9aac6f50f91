"""Making an 8-bit ONNX model of a BERT encoder that is published as safetensors."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open

from apx_ls.errors import ApxError

_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2}
"""The architectures that it can convert, and where each starts to count its tokens."""
_RUNTIME = "com.microsoft"


def can_convert(config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") in _FIRST_POSITION
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def convert(weights: Path, config: dict[str, Any], target: Path) -> None:
    """The graph takes one text, unpadded. Its weights go beside it, where they can be mapped."""
    try:
        with safe_open(weights, "numpy") as file:
            graph = _Graph(file, config)
            state = graph.embeddings()
            for number in range(config["num_hidden_layers"]):
                state = graph.layer(state, f"encoder.layer.{number}")
    except (SafetensorError, KeyError) as error:
        raise ApxError(f"{weights.name} and config.json make no whole encoder: {error}") from None
    tokens = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
    states = helper.make_tensor_value_info(state, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", [tokens], [states], graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)],
        ir_version=9,
    )
    onnx.save(model, target, save_as_external_data=True, location=f"{target.name}_data")


class _Graph:
    def __init__(self, file: Any, config: dict[str, Any]) -> None:
        self._file, self._config = file, config
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def embeddings(self) -> str:
        words, scales = _quantised(self._weight("embeddings.word_embeddings.weight"), 127)
        rows = self._add("Cast", self._add("Gather", words, "input_ids"), to=TensorProto.FLOAT)
        state = self._add("Mul", rows, self._add("Gather", scales[:, None], "input_ids"))
        places = self._weight("embeddings.position_embeddings.weight")
        places = places[_FIRST_POSITION[self._config["model_type"]] :]
        places += self._weight("embeddings.token_type_embeddings.weight")[0]
        length = self._add("Shape", "input_ids", start=1)
        return self._sum(state, self._add("Slice", places, np.array([0]), length), "embeddings")

    def layer(self, state: str, name: str) -> str:
        parts = [
            self._dense(state, f"{name}.attention.self.{p}") for p in ("query", "key", "value")
        ]
        heads = self._config["num_attention_heads"]
        seen = self._add("MultiHeadAttention", *parts, domain=_RUNTIME, num_heads=heads)
        seen = self._dense(seen, f"{name}.attention.output.dense")
        state = self._sum(state, seen, f"{name}.attention.output")
        wide = self._add("Gelu", self._dense(state, f"{name}.intermediate.dense"))
        return self._sum(state, self._dense(wide, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, state: str, name: str) -> str:
        # Seven bits, since AVX2 sums pairs of products in 16 bits, which eight would overflow.
        matrix, scales = _quantised(self._weight(f"{name}.weight"), 63)
        inputs = state, matrix.T, scales, "", self._weight(f"{name}.bias")
        return self._add("DynamicQuantizeMatMul", *inputs, domain=_RUNTIME)

    def _sum(self, first: str, second: str, name: str) -> str:
        norm = [self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias")]
        total = self._add("Add", first, second)
        return self._add("LayerNormalization", total, *norm, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str) -> Any:
        return self._file.get_tensor(name).astype(np.float32)

    def _add(self, operation: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [output], **attributes))
        return output

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name


def _quantised(matrix: Any, most: int) -> tuple[Any, Any]:
    """Whole numbers up to `most`, and each row's scale. Uses up the matrix."""
    scales = np.maximum(matrix.max(axis=1), -matrix.min(axis=1)).clip(1e-12) / most
    matrix /= scales[:, None]
    return matrix.round(out=matrix).astype(np.int8), scales
