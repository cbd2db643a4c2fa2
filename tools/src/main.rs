//! The `pivotry` command.

fn main() -> std::process::ExitCode {
    pivotry_tools::main(std::env::args_os()).into()
}
