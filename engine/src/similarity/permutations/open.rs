//! Reads what [`Permuted`] wrote.

use std::sync::{Arc, OnceLock};

use pivotry_codecs::Damage;
use pivotry_codecs::container::Container;
use pivotry_codecs::postings::{PositionLists, RoaringLists, Trie};
use pivotry_codecs::vectors::Metric;
use tantivy::SegmentReader;

use super::mi_file::MiFile;
use super::napp::Napp;
use super::pp_index::PpIndex;
use super::surrogate::Texts;
use super::{Frame, Permuted, Pivots, Postings, Shape};
use crate::similarity::owners::Owners;
use crate::spaces::Space;
use crate::{Method, Similarity};

pub(in crate::similarity) fn open(
    method: Method,
    (field, space): (&Similarity, &Arc<dyn Space>),
    segment: &SegmentReader,
    file: &Container,
    prefix: &str,
) -> Result<Permuted, Damage> {
    let section = |name: &str| file.section(&format!("{prefix}/{name}"));
    let pair = |first: usize| Ok([section(&format!("postings{first}"))?, section(&format!("postings{}", first + 1))?]);
    let (described, settings) = (section("shape")?, field.permutations());
    let shape @ Shape { length, deal } = described.json()?;
    let pinned = field.pinned().map_err(|unfit| described.damage(unfit))?;
    let pivots = pinned.cloned().map_or_else(|| Pivots::open(space, field.kind(), file, prefix).map(Arc::new), Ok)?;
    let postings: Box<dyn Postings> = match method {
        Method::Napp => Box::new(Napp { lists: RoaringLists::open(pair(0)?), length }),
        Method::MiFile => {
            let lists = PositionLists::open(pair(0)?, length);
            Box::new(MiFile { lists, length, ranking: settings.ranking(), window: settings.window })
        }
        Method::PpIndex => {
            let tries = (0..deal.sets).map(|set| pair(2 * set).map(Trie::open)).collect::<Result<_, Damage>>()?;
            Box::new(PpIndex { tries, deal })
        }
        _ => {
            let field = segment.schema().get_field(prefix).map_err(|error| described.damage(error))?;
            let owners = Owners::open(file, prefix)?;
            Box::new(Texts { segment: segment.clone(), field, owners, length, empty: OnceLock::new() })
        }
    };
    let (planes, sketches, inner) =
        (section("planes")?.to_vec()?, section("sketches")?, space.metric() == Some(Metric::Dot));
    Ok(Permuted {
        frame: Arc::new(Frame { pivots, pinned: pinned.is_some(), inner, shape, planes, sketches }),
        postings,
    })
}
