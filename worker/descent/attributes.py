"""Give a compiled function one of LLVM's attributes, which Numba has no option for."""

from typing import Any

from numba.core import compiler, compiler_machinery, lowering, typed_passes


def compiler_with(attribute: str) -> type:
    """A `pipeline_class` that is Numba's usual one in every other way."""

    class Lower(lowering.Lower):
        def setup_function(self, description: Any) -> None:
            super().setup_function(description)  # type: ignore[no-untyped-call]
            set.add(self.function.attributes, attribute)  # llvmlite's `add` knows only some

    @compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):
        _name, lowering_class = f"lowering with {attribute}", Lower

    class Compiler(compiler.Compiler):
        def define_pipelines(self) -> list[Any]:
            [pipeline] = super().define_pipelines()  # type: ignore[no-untyped-call]
            pipeline.passes = [
                (Lowering if step is typed_passes.NativeLowering else step, title)
                for step, title in pipeline.passes
            ]
            pipeline.finalize()
            return [pipeline]

    return Compiler
