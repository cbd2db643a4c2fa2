//! `pivotry export`

use std::io::Write;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pivotry::{Index, Method};
use serde_json::json;

use crate::output::draft::{self, cannot_write};
use crate::output::{Output, counted};

/// Write a field's surrogate text, for any text engine to index
#[derive(clap::Args)]
pub struct Export {
    /// The index's folder
    index: PathBuf,
    /// The file to write: {"key", "text"} on a line for each object
    file: PathBuf,
    /// The field, whose method is surrogate-text
    #[arg(long, value_name = "FIELD")]
    surrogate: String,
    /// Print {"exported"}
    #[arg(long)]
    json: bool,
}

impl Export {
    pub fn run(self, output: &mut Output) -> Result<()> {
        let (searcher, field) = (Index::inspect(&self.index)?.searcher()?, &self.surrogate);
        let similarity = super::similarity(searcher.schema(), field)?;
        let hint = || format!("field {field:?} needs the method {} from the start", Method::SurrogateText);
        let failure = || cannot_write(&self.file);
        let target = safe_target(&self.file).with_context(failure)?;
        let (mut file, draft) = draft::create(&target).with_context(failure)?;
        let mut lines = 0;
        for document in searcher.documents() {
            let document = document?;
            for object in document.objects(field) {
                let text = similarity.surrogate_text(object).with_context(hint)?;
                writeln!(file, "{}", json!({"key": document.key(), "text": text})).with_context(failure)?;
                lines += 1;
            }
        }
        file.flush().and_then(|()| Ok(draft.persist(target)?)).with_context(failure)?;
        if self.json {
            output.json(&json!({"exported": lines}))
        } else {
            output.line(format_args!("Exported {}.", counted(lines, "line")))
        }
    }
}

/// The file that `path` leads to, unless replacing it could harm an index or a device.
fn safe_target(path: &Path) -> Result<PathBuf> {
    let target = path.canonicalize().or_else(|_| path::absolute(path))?;
    ensure!(target.is_file() || !target.exists(), "it is a folder, pipe or device, not a file");
    ensure!(!target.parent().is_some_and(Index::exists), "it is in an index's folder");
    Ok(target)
}
