//! Every method in every space, through add, delete, merge, reopen and search, against a scan.

use fastrand::Rng;
use pivotry::{Distance, Document, Index, Kind, Method, Object, Permutations, Schema, Search, Similarity};

use crate::support::*;

const WIDTH: usize = 8;
/// Enough for a permutation method to be built, also after the deletes.
const OBJECTS: i64 = 1_300;
const METHODS: [Method; 9] = {
    use Method::*;
    [Auto, Napp, MiFile, PpIndex, SurrogateText, MIndex, PppCodes, PermutationScan, Lsh]
};

/// One of forty families, with a few changes.
pub fn object(field: &Similarity, random: &mut Rng) -> Object<'static> {
    let mut family = Rng::with_seed(random.u64(..40));
    let mut vary = |_| if random.u8(..4) == 0 { random.u8(..) } else { family.u8(..) };
    let bytes = Vec::from_iter((0..WIDTH).map(&mut vary));
    let floats = Vec::from_iter(bytes.iter().map(|&byte| f32::from(byte) / 128.0));
    let letters = bytes.iter().map(|byte| ['a', 'b', 'c', 'd', 'é', '字'][usize::from(byte % 6)]);
    match field.kind() {
        Kind::Vector => floats.into(),
        Kind::Sparse => Object::sparse(
            Vec::from_iter(bytes.iter().zip(0..).map(|(&byte, at)| 8 * at + u32::from(byte % 8))),
            floats,
        ),
        Kind::Set => Vec::from_iter(bytes.into_iter().map(i64::from)).into(),
        Kind::Text => String::from_iter(letters).into(),
        Kind::Tree => format!(
            "{{r{}}}",
            String::from_iter(letters.zip(0..).map(|(letter, at)| format!("{{{letter}{}", ["", "}}"][at % 2])))
        )
        .into(),
        Kind::Points => Object::Points { width: 2, coordinates: floats.into(), weights: Vec::new().into() },
        _ => bytes.into(),
    }
}

fn check(field: Similarity) {
    check_on(field, OBJECTS);
}

/// The index has the same objects in a field for each method, and in one that is scanned.
fn check_on(field: Similarity, count: i64) {
    println!("{field}");
    let random = &mut Rng::with_seed(1);
    let objects = Vec::from_iter((0..count).map(|_| object(&field, random)));
    let few = Permutations { pivots: Some(32), ..Permutations::default() };
    let mut schema = Schema::builder().similar("scan", field.clone().with_method(Method::Scan));
    let has_lines = matches!(field.kind(), Kind::Vector | Kind::Bits | Kind::Tree) && field.distance() != Distance::Dot;
    // The others take long over a large segment, and use its stand-ins in the same ways.
    let tried = if count < MANY { METHODS.len() } else { 5 };
    let methods = METHODS.into_iter().take(tried).filter(|&method| method != Method::Lsh || has_lines);
    for method in methods.clone() {
        let field = field.clone().with_method(method);
        let field = match method {
            Method::Auto => field.with_compact(true),
            Method::Lsh => field,
            Method::SurrogateText => field.with_permutations(few).with_pivots_from(&objects[..200]).unwrap(),
            _ => field.with_permutations(few),
        };
        schema = schema.similar(method.to_string(), field);
    }
    let (folder, index) = new_index(schema.build().unwrap());
    let mut writer = index.writer().unwrap();
    for (object, key) in objects.iter().zip(0..) {
        let schema = index.schema();
        let fields = schema.similarities();
        writer.upsert(fields.fold(Document::new(), |document, (name, _)| document.with_object(name, object))).unwrap();
        // The small segments are scanned, and the merge builds the methods.
        if key == count / 2 {
            writer.commit().unwrap();
        }
    }
    (0..100).for_each(|key| assert!(writer.delete(key).unwrap()));
    writer.commit().unwrap();
    writer.merge().unwrap();
    (100..200).for_each(|key| assert!(writer.delete(key).unwrap()));
    writer.commit().unwrap();
    writer.close().unwrap();

    let searcher = Index::open(&folder).unwrap().searcher().unwrap();
    let queries = Vec::from_iter((0..40).map(|_| object(&field, random)));
    for (method, stats) in methods.zip(&searcher.stats().unwrap().fields[1..]) {
        let used = stats.segments[0].method;
        assert!(
            if method == Method::Auto { used != Method::Scan || count < MANY } else { used == method },
            "{method}: {}",
            stats.segments[0]
        );
        let (name, mut found) = (&stats.name, [0, 0]);
        let document = searcher.get(count - 1).unwrap().unwrap();
        assert!(document.objects(name).eq(document.objects("scan")));
        for query in &queries {
            let all = searcher.search(&Search::near("scan", query).limit(usize::MAX)).unwrap();
            assert_eq!(searcher.search(&Search::near(name, query).exact()).unwrap(), all[..10], "{method}");
            // Fixing the candidates uses the method, even where so small a segment is cheaper to scan.
            let search = Search::near(name, query);
            for (found, search) in
                found.iter_mut().zip([search.clone(), search.candidates(count as usize / 3, count as usize / 4)])
            {
                let hits = searcher.search(&search).unwrap();
                assert!(hits.len() == 10 && hits.iter().all(|hit| all.contains(hit)), "{method}: {hits:?}");
                *found += hits.iter().filter(|hit| hit.distance <= all[9].distance).count();
            }
        }
        // Where a scan is so cheap, `lsh` is calibrated for no more than its least probes.
        assert!(
            found[0] >= 360 && found[1] >= if method == Method::Lsh { 240 } else { 300 },
            "{method} found {found:?} of 400"
        );
    }
}

#[test]
fn vectors() {
    let identity = Vec::from_iter((0..WIDTH).map(|row| Vec::from_iter((0..WIDTH).map(|at| f64::from(at == row)))));
    check(Similarity::vectors(Distance::Quadratic, WIDTH).with_matrix(identity));
    for name in ["l2", "cosine", "dot", "l1", "linf", "lp(p=0.5)", "angular", "hamming"] {
        check(Similarity::vectors(name.parse().unwrap(), WIDTH));
    }
}

#[test]
fn histograms() {
    let ring =
        |from: usize| Vec::from_iter((0..WIDTH).map(|to| from.abs_diff(to).min(WIDTH - from.abs_diff(to)) as f64));
    check(Similarity::vectors(Distance::Emd, WIDTH).with_matrix((0..WIDTH).map(ring).collect()));
    for name in ["kl", "reverse-kl", "js", "hellinger", "chi2", "emd"] {
        check(Similarity::vectors(name.parse().unwrap(), WIDTH));
    }
}

#[test]
fn strings_sets_and_sparse_vectors() {
    for distance in [Distance::Levenshtein, Distance::NormalizedLevenshtein, Distance::Jaccard] {
        check(Similarity::new(distance));
    }
    check(Similarity::sparse(Distance::Cosine));
    check(Similarity::sparse(Distance::Dot));
}

#[test]
fn points_and_trees() {
    check(Similarity::vectors(Distance::Hausdorff, 2));
    check(Similarity::vectors(Distance::Sqfd { alpha: 1.0 }, 2));
    check(Similarity::new(Distance::TreeEdit));
}

/// A larger segment gets means for pivots, and under `auto` sketch lists.
#[test]
fn stand_ins() {
    check_on(Similarity::vectors(Distance::Js, WIDTH), MANY);
    check_on(Similarity::vectors(Distance::Hamming, WIDTH), MANY);
    check_on(Similarity::new(Distance::TreeEdit), MANY);
}

#[test]
fn a_custom_distance() {
    check(crate::custom::manhattan());
}
