"""Running a frontend's function with its owner's implementation, from the very text that IREE gets."""

import operator
import re

import ml_dtypes
import numpy as np
import onnx
import torch
import torch.ao.quantization.fx._decomposed
from iree.compiler import ir
from jax.interpreters import mlir as jax_mlir
from jaxlib.mlir import ir as jax_ir
from jaxlib.mlir import passmanager
from jaxlib.mlir.dialects import stablehlo
from onnx.reference import ReferenceEvaluator

from matgate.graphs.elements import BOOLEAN, ELEMENTS
from matgate.oracle.numbers import dtype

SIZE_OPS = {"add.int": operator.add, "mul.int": operator.mul, "floordiv.int": operator.floordiv}
# c10's ScalarType, in its order.
TORCH_TYPES = [
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
    "-",
    "-",
    "-",
    "bool",
    "-",
    "-",
    "-",
    "bfloat16",
]


def numpy_type(name):
    return dtype(BOOLEAN if name == "i1" else ELEMENTS[name.removeprefix("s")])


def parsed(text):
    module = ir.Module.parse(text, ir.Context())
    [function] = module.body.operations
    return module, function, function.regions[0].blocks[0]


def dense_values(attribute):
    content, sizes, element = re.fullmatch(r"dense<(.*)> : tensor<((?:\d+x)*)(\w+)>", str(attribute)).groups()
    shape, kind = [int(size) for size in sizes.split("x") if size], numpy_type(element)
    if content.startswith('"0x'):
        return np.frombuffer(bytes.fromhex(content[3:-1]), kind).reshape(shape)

    def number(word):
        if word.startswith("0x"):
            return np.array(int(word, 16), f"u{kind.itemsize}").view(kind)
        return int(word) if kind.kind in "iu" else float(word)

    numbers = [number(word) for word in re.findall(r"[^\[\], ]+", content)]
    return np.resize(np.array(numbers, kind), shape)


def value_info(name, kind):
    sizes, element = re.fullmatch(r"!torch.vtensor<\[(.*)\],(\w+)>", str(kind)).groups()
    shape = [None if size == "?" else int(size) for size in sizes.split(",") if size]
    return onnx.helper.make_tensor_value_info(
        name, onnx.helper.np_dtype_to_tensor_dtype(numpy_type(element)), shape
    )


def onnx_attribute(attribute):
    if str(attribute).startswith("dense"):
        return onnx.numpy_helper.from_array(dense_values(attribute))
    return [each.value for each in attribute] if isinstance(attribute, ir.ArrayAttr) else attribute.value


def in_onnx(text):
    """The checker holds each node to its schema, and each type in the text to ONNX's own inference."""
    _module, function, block = parsed(text)
    *ops, returning = block.operations
    names = {value: f"argument{number}" for number, value in enumerate(block.arguments)}
    nodes, infos = [], []
    for number, op in enumerate(ops):
        names[op.result] = "" if op.operation.name == "torch.constant.none" else f"value{number}"
        if names[op.result]:
            given = {name: op.attributes[name] for name in op.attributes if name != "name"}
            attributes = {
                name.removeprefix("torch.onnx."): onnx_attribute(each) for name, each in given.items()
            }
            inputs = [names[operand] for operand in op.operands]
            kind = op.attributes["name"].value.removeprefix("onnx.")
            nodes.append(onnx.helper.make_node(kind, inputs, [names[op.result]], **attributes))
            infos.append(value_info(names[op.result], op.result.type))
    inputs, outputs = (
        [value_info(names[each], each.type) for each in side]
        for side in (block.arguments, returning.operands)
    )
    opset = onnx.helper.make_opsetid("", function.attributes["torch.onnx_meta.opset_version"].value)
    model = onnx.helper.make_model(
        onnx.helper.make_graph(nodes, "case", inputs, outputs, value_info=infos), opset_imports=[opset]
    )
    onnx.checker.check_model(model, full_check=True)
    evaluator = ReferenceEvaluator(model)
    return lambda arguments: evaluator.run(
        None, {f"argument{number}": each for number, each in enumerate(arguments)}
    )


def to_torch(values):
    bits = torch.from_numpy(np.array(values).reshape(-1).view(np.uint8))
    return bits.view(getattr(torch, values.dtype.name)).reshape(values.shape)


def from_torch(tensor):
    name = str(tensor.dtype).removeprefix("torch.")
    bits = tensor.reshape(-1).clone(memory_format=torch.contiguous_format).view(torch.uint8)
    return bits.numpy().view(getattr(ml_dtypes, name, name)).reshape(tuple(tensor.shape))


def call_torch_op(name, arguments):
    namespace, op, *overload = name.split(".")
    if size_op := SIZE_OPS.get(name.removeprefix("aten.")):
        return size_op(*arguments)
    function = getattr(getattr(getattr(torch.ops, namespace), op), overload[0] if overload else "default")
    named = {}
    for parameter, argument in zip(function._schema.arguments, arguments, strict=True):
        is_type = parameter.name.endswith("dtype") and argument is not None
        named[parameter] = getattr(torch, TORCH_TYPES[argument]) if is_type else argument
    positional = [each for parameter, each in named.items() if not parameter.kwarg_only]
    return function(
        *positional, **{parameter.name: each for parameter, each in named.items() if parameter.kwarg_only}
    )


def torch_value(op, operands):
    name = op.operation.name.removeprefix("torch.")
    if name.startswith("constant."):
        return None if name == "constant.none" else op.attributes["value"].value
    if name == "vtensor.literal":
        return to_torch(dense_values(op.attributes["value"]))
    if name == "prim.ListConstruct":
        return operands
    value = call_torch_op(name, operands)
    if isinstance(value, torch.Tensor):
        sizes, element = re.fullmatch(r"!torch.vtensor<\[(.*)\],(\w+)>", str(op.result.type)).groups()
        assert re.fullmatch(sizes.replace("?", r"\d+"), ",".join(map(str, value.shape))), op
        assert str(value.dtype) == f"torch.{numpy_type(element).name}", op
    return value


def in_torch(text):
    def run(arguments):
        _module, _, block = parsed(text)
        *ops, returning = block.operations
        values = dict(zip(block.arguments, map(to_torch, arguments), strict=True))
        for op in ops:
            values[op.result] = torch_value(op, [values[operand] for operand in op.operands])
        return [from_torch(values[operand]) for operand in returning.operands]

    return run


def in_stablehlo(text):
    """With its verifier and its reference interpreter."""

    def constant(values):
        kind = jax_ir.RankedTensorType.get(values.shape, jax_mlir.dtype_to_ir_type(values.dtype))
        words = [str(each).lower() if values.dtype == bool else hex(each) for each in as_bits(values).flat]
        nested = np.array(words, object).reshape(values.shape).tolist()
        return jax_ir.Attribute.parse(f"dense<{str(nested).replace(chr(39), '')}> : {kind}")

    def as_bits(values):
        return values if values.dtype == bool else values.view(f"u{values.itemsize}")

    def run(arguments):
        with jax_mlir.make_ir_context(), jax_ir.Location.unknown():
            module = jax_ir.Module.parse(re.sub(r"@f_\w+", "@main", text))
            stablehlo.register_stablehlo_passes()
            passmanager.PassManager.parse(
                "builtin.module(func.func(chlo-legalize-to-stablehlo,stablehlo-legalize-deprecated-ops))"
            ).run(module.operation)
            results = stablehlo.eval_module(module, [constant(np.array(each)) for each in arguments])
            return [dense_values(result) for result in results]

    return run


OWNERS = {"onnx": in_onnx, "torch": in_torch, "stablehlo": in_stablehlo}
