//! Neural models that describe pictures or sentences.

mod bert;
mod files;
mod hub;
mod resnet;
mod sentences;
mod square;

use std::fmt;

use serde::Deserialize;

use self::files::Files;
pub use self::hub::Hub;
use self::resnet::ResNet;
use self::sentences::SentenceModel;
use super::Picture;
use crate::{Error, Medium, Recipe, Result};

/// What went wrong, before the model's name is put to it.
type Cause = Box<dyn std::error::Error + Send + Sync>;

const CONFIG: &str = "config.json";

/// A timm ResNet, or a sentence-transformers model on BERT. It runs on the processor, and threads can share it.
pub struct Model {
    name: String,
    digest: String,
    network: Network,
}

enum Network {
    Pictures(Box<ResNet>),
    Sentences(Box<SentenceModel>),
}

impl Model {
    /// Loads the model in the folder `name`. If there is no such folder, it is `OWNER/NAME` or `OWNER/NAME@REVISION` on
    /// [the environment's hub](Hub::from_env), and is fetched unless it is cached.
    pub fn open(name: &str) -> Result<Self> {
        Self::open_with(name, &Hub::from_env())
    }

    /// As [`open`](Self::open), with a hub of your choice.
    pub fn open_with(name: &str, hub: &Hub) -> Result<Self> {
        let load = || {
            let mut files = Files::open(name, hub)?;
            let network = Network::load(&mut files)?;
            let (name, digest) = files.identity();
            Ok(Self { name, digest, network })
        };
        load().map_err(|cause| failure(name, cause))
    }

    /// What an index records of this model.
    pub fn recipe(&self) -> Recipe {
        let medium = match self.network {
            Network::Pictures(_) => Medium::Pictures,
            Network::Sentences(_) => Medium::Sentences,
        };
        Recipe::Model { name: self.name.clone(), digest: self.digest.clone(), medium }
    }

    /// The number of values in each of its vectors.
    pub fn width(&self) -> usize {
        match &self.network {
            Network::Pictures(network) => network.width(),
            Network::Sentences(network) => network.width(),
        }
    }

    /// The pooled features of the square at the picture's centre.
    pub fn of_picture(&self, picture: &Picture) -> Result<Vec<f32>> {
        match &self.network {
            Network::Pictures(network) => network.describe(picture),
            Network::Sentences(_) => Err("it describes sentences, not pictures".into()),
        }
        .map_err(|cause| failure(&self.name, cause))
    }

    /// A vector for each sentence, in order. Words past the model's limit are left out.
    pub fn of_sentences(&self, sentences: &[&str]) -> Result<Vec<Vec<f32>>> {
        match &self.network {
            Network::Sentences(network) => network.describe(sentences),
            Network::Pictures(_) => Err("it describes pictures, not sentences".into()),
        }
        .map_err(|cause| failure(&self.name, cause))
    }

    /// Another model's vectors would be compared with a field's without any sign that they mean nothing.
    pub(super) fn require_digest(&self, recorded: &str) -> Result<()> {
        let cause = "its files have changed since it made the field; restore them, or reindex with the model as it is";
        if self.digest == recorded { Ok(()) } else { Err(failure(&self.name, cause.into())) }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Model").field(&self.name).finish()
    }
}

impl Network {
    /// Every setting is checked before the weights are fetched.
    fn load(files: &mut Files) -> Result<Self, Cause> {
        #[derive(Deserialize)]
        struct Family {
            /// timm's name for it.
            architecture: Option<String>,
            /// The transformers library's.
            model_type: Option<String>,
        }
        let Family { architecture, model_type } = files.json(CONFIG)?;
        if let Some(plan) = architecture.as_deref().and_then(resnet::plan_of) {
            return Ok(Self::Pictures(Box::new(ResNet::load(files, plan)?)));
        }
        let found = match (architecture, model_type) {
            (_, Some(kind)) if kind == "bert" => return Ok(Self::Sentences(Box::new(SentenceModel::load(files)?))),
            (Some(architecture), _) => format!("timm's {architecture:?}"),
            (_, Some(kind)) => format!("the transformers library's {kind:?}"),
            (None, None) => format!("not named in {CONFIG}"),
        };
        let resnets = resnet::PLANS.map(|(name, _)| name).join(", ");
        Err(format!("its architecture is {found}; pivotry runs sentence-transformers on BERT, and timm's {resnets}")
            .into())
    }
}

fn failure(name: &str, cause: Cause) -> Error {
    Error::Model { name: name.to_owned(), cause: cause.to_string() }
}

/// Refuses a setting that would call for another computation than ours.
fn require(is_supported: bool, file: &str, setting: impl fmt::Display) -> Result<(), Cause> {
    if is_supported { Ok(()) } else { Err(format!("{file}: pivotry cannot run a model with {setting}").into()) }
}
