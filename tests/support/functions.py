"""These helpers write small linalg functions and ONNX models, for tests of verdicts on files."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def on_elements(body, *types, result=None, size=64):
    """Writes a function of vectors, whose body turns the elements %x0, %x1 and so on into %y."""
    result = result or types[0]
    tensors = [f"tensor<{size}x{each}>" for each in types]
    out = f"tensor<{size}x{result}>"
    names = [f"%a{number}" for number in range(len(types))]
    arguments = ", ".join(f"{name}: {tensor}" for name, tensor in zip(names, tensors, strict=True))
    elements = ", ".join(f"%x{number}: {each}" for number, each in enumerate(types))
    maps = ", ".join(["affine_map<(i) -> (i)>"] * (len(types) + 1))
    return f"""
        func.func @main({arguments}) -> {out} {{
          %empty = tensor.empty() : {out}
          %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
              ins({", ".join(names)} : {", ".join(tensors)}) outs(%empty : {out}) {{
          ^bb0({elements}, %out: {result}):
            {body}
            linalg.yield %y : {result}
          }} -> {out}
          return %r : {out}
        }}
    """


def along_rows(body, start, length, element="f32"):
    """Writes a function that reduces four rows. Its body turns %x, in column %j, and %so_far into %y."""
    rows, out = f"tensor<4x{length}x{element}>", f"tensor<4x{element}>"
    maps = "affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>"
    return f"""
        func.func @main(%a: {rows}) -> {out} {{
          {start}
          %empty = tensor.empty() : {out}
          %filled = linalg.fill ins(%start : {element}) outs(%empty : {out}) -> {out}
          %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "reduction"]}}
              ins(%a : {rows}) outs(%filled : {out}) {{
          ^bb0(%x: {element}, %so_far: {element}):
            %j = linalg.index 1 : index
            {body}
            linalg.yield %y : {element}
          }} -> {out}
          return %r : {out}
        }}
    """


def save_op(path, op, argument, constants=(), opset=21, result=None, **attributes):
    """Saves a model of one node. `argument` and `result` are arrays, of which only the types count."""
    initializers = [numpy_helper.from_array(np.array(each), f"c{at}") for at, each in enumerate(constants)]
    node = helper.make_node(op, ["x", *(each.name for each in initializers)], ["y"], **attributes)
    ends = [
        [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)]
        for name, array in (("x", argument), ("y", argument if result is None else result))
    ]
    graph = helper.make_graph([node], op, *ends, initializers)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), path)
    return path
