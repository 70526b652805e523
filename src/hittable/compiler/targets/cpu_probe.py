"""A script that prints the instruction sets of a CPU model.

It runs in a process of its own, since LLVM may end the one that gives it an unknown model.
"""

import re
import sys

import llvmlite.binding as llvm

_USED = re.compile(r"s?sse|avx|fma|f16c|bmi|tbm|xop|lzcnt|popcnt|movbe|gfni|egpr|ndd|sve")
"""The sets that plain arithmetic may be compiled to. A virtual machine often hides others, which do no harm."""

_MODULE = """
define i32 @callee(i32 %x) "target-cpu"="{model}" "target-features"="" {{
  %square = mul i32 %x, %x
  ret i32 %square
}}
define i32 @caller(i32 %x) "target-cpu"="{model}" "target-features"="-{feature}" {{
  %result = call i32 @callee(i32 %x)
  ret i32 %result
}}
"""


def instruction_sets(model: str) -> list[str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(model)
    machine.emit_object(llvm.parse_assembly("define void @f() { ret void }"))

    def has(feature: str) -> bool:
        # llvmlite cannot list a model's features, but LLVM inlines a function only where all of them are available.
        module = llvm.parse_assembly(_MODULE.format(model=model, feature=feature))
        module.triple = machine.triple
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
        passes.getModulePassManager().run(module, passes)
        return "@callee" in str(module.get_function("caller"))

    return sorted(f"+{name}" for name in llvm.get_host_cpu_features() if _USED.match(name) and has(name))


if __name__ == "__main__":
    print(*instruction_sets(sys.argv[1]))
