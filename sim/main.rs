//! The `hiersim` command.

fn main() -> std::process::ExitCode {
    hiersim::run_cli()
}
