//! Random histories in which faults and crashes are steps like any other, while merges run in the background.

use fastrand::Rng;
use pivotry::Similarity;

use crate::dealer::{Dealer, first_seed};
use crate::recovery::{Context, INDEX};
use crate::rig::Fault;
use crate::run::Run;
use crate::steps::Step;

const HISTORIES: u64 = 20;

fn history(seed: u64) {
    let _context = Context(format!("in history {seed}, of PIVOTRY_TEST_SEED={}", first_seed()));
    let draw = |random: &mut Rng| vec![random.f32(), random.f32()].into();
    let mut dealer = Dealer { random: Rng::with_seed(seed), similarity: Similarity::l2(2), draw, keys: 60 };
    let mut run = Run::create(&dealer.empty_model());
    dealer.opening(&run.model.pending).iter().for_each(|step| _ = run.take(step));
    for next in [dealer.deck(), dealer.deck()].concat() {
        let random = &mut dealer.random;
        match random.u8(..20) {
            0..3 => {
                let mut drive = run.rig.drive();
                drive.fault = random.choice(Fault::FAILURES).map(|fault| (fault, drive.log.len() + random.usize(..80)));
            }
            3..7 => run.heal(),
            7 => {
                let image = run.rig.contents().after_a_crash(random.u64(..));
                let state = run.promise.check(&image, INDEX);
                run = Run::resume(image, state);
            }
            _ => {}
        }
        // Then the model knows the schema that the steps must fit.
        if run.open() {
            dealer.steps(next, &run.model.pending).iter().all(|step| run.take(step));
        }
        run.read();
    }
    run.take(&Step::Close);
    run.heal();
    run.promise.check(&run.rig.contents(), INDEX);
}

#[test]
fn random_faults_and_crashes_lose_no_commit() {
    (0..HISTORIES).for_each(|number| history(first_seed() * HISTORIES + number));
}
