"""Numba compilers that have LLVM work on several vectors of lanes at once.

A frame is one long chain of dependent instructions, and a processor overlaps such chains only when they are
mixed. LLVM will not mix a loop that has a mere few vectors to do, unless the loop carries this hint.
The arguments of a function compiled here must not overlap in memory.
"""

from typing import Any

from llvmlite import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


def _hint_loops(lowered: Any, vectors: int) -> None:
    node = lowered.module.add_metadata
    hint = node(["llvm.loop.interleave.count", ir.IntType(32)(vectors)])
    for loop in lowered.func_ir.variable_lifetime.cfg.loops().values():
        loop_id = node([f"{lowered.function.name} {loop.header}"])
        loop_id.operands = (loop_id, hint)  # LLVM tells loops apart by a node that names itself
        for block in lowered.function.blocks:
            if block.is_terminated and lowered.blkmap[loop.header] in block.terminator.operands:
                block.terminator.set_metadata("llvm.loop", loop_id)


def _compiler(vectors: int) -> type:
    class HintingLower(Lower):  # type: ignore[misc]
        def lower_function_body(self) -> Any:
            entry = super().lower_function_body()
            _hint_loops(self, vectors)
            return entry

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(NativeLowering):  # type: ignore[misc]
        _name, lowering_class = f"framepace_lowering_{vectors}", HintingLower

    class Compiler(CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            self.state.flags.noalias = True  # or LLVM checks every pair of rows for overlap on every frame
            pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
            pipeline.passes = [
                (Lowering if each is NativeLowering else each, purpose) for each, purpose in pipeline.passes
            ]
            pipeline.finalize()
            return [pipeline]

    return Compiler


TWO_VECTORS, FOUR_VECTORS = _compiler(2), _compiler(4)
