"""Give a compiled function one of LLVM's attributes, which Numba has no option for."""

from typing import Any

from numba.core import compiler, compiler_machinery, lowering, typed_passes


def compiler_with(attribute: str) -> type:
    """A `pipeline_class` that is Numba's usual one in every other way."""

    class Lower(lowering.Lower):  # type: ignore[misc]
        def setup_function(self, description: Any) -> None:
            super().setup_function(description)
            set.add(self.function.attributes, attribute)  # llvmlite's `add` knows only some

    @compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
        _name, lowering_class = f"lowering with {attribute}", Lower

    class Compiler(compiler.Compiler):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            [pipeline] = super().define_pipelines()
            pipeline.passes = [
                (Lowering if step is typed_passes.NativeLowering else step, title)
                for step, title in pipeline.passes
            ]
            pipeline.finalize()
            return [pipeline]

    return Compiler
