//! `pivotry completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::CommandLine;
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  pivotry completions bash > ~/.local/share/bash-completion/completions/pivotry
  pivotry completions zsh > ~/.zfunc/_pivotry
  pivotry completions fish > ~/.config/fish/completions/pivotry.fish";

/// Print a script with which a shell completes commands and flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self, output: &mut Output) -> Result<()> {
        // The generator would panic at a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut CommandLine::command(), "pivotry", &mut script);
        output.line(String::from_utf8(script)?.trim_end())
    }
}
