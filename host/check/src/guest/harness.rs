//! What every version under test shares: one sandbox, and one count of the work done.

use std::{
    cell::{Cell, RefCell},
    path::PathBuf,
};

use stateward_base::{Error, Result, data_dir, guest::TenantPermits};
use stateward_sandbox::Sandbox;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::Nondeterminism;

pub struct Harness {
    pub(super) sandbox: Sandbox,
    pub(super) permits: TenantPermits,
    pub(super) runtime: Handle,
    pub(super) seed: u64,
    pub(super) abandoned: CancellationToken,
    /// In work and not in time, so that a slow machine gives the same report.
    spent: Cell<u64>,
    /// Counts the explorations. Each pays for its own calls, even those that another has made.
    pub(super) exploration: Cell<u32>,
    pub(super) given_seed: Cell<Option<[u8; 32]>>,
    pub(super) nondeterminism: RefCell<Vec<Nondeterminism>>,
    pub(super) sandbox_error: RefCell<Option<Error>>,
    _scratch: Option<tempfile::TempDir>,
}

impl Harness {
    pub fn new(cache: Option<PathBuf>, seed: u64, abandoned: CancellationToken) -> Result<Self> {
        // A cache that cannot be made costs time, and nothing else.
        let (artifacts, scratch) = match cache.filter(|cache| data_dir::create(cache).is_ok()) {
            Some(cache) => (cache, None),
            None => {
                let scratch = tempfile::tempdir().map_err(|error| {
                    Error::unavailable(format!("cannot make a temporary folder: {error}"))
                })?;
                (scratch.path().to_owned(), Some(scratch))
            }
        };
        let sandbox = Sandbox::new(artifacts)?;
        Ok(Self {
            permits: sandbox.tenant_permits(),
            sandbox,
            runtime: Handle::current(),
            seed,
            abandoned,
            spent: Cell::new(0),
            exploration: Cell::new(0),
            given_seed: Cell::new(None),
            nondeterminism: RefCell::default(),
            sandbox_error: RefCell::default(),
            _scratch: scratch,
        })
    }

    /// How far the next exploration gets then does not depend on those before it.
    pub fn begin_exploration(&self) {
        self.exploration.set(self.exploration.get() + 1);
    }

    /// Gives a guest that runs during `work` this seed for its random numbers, as a host did.
    pub fn with_seed<T>(&self, seed: Option<[u8; 32]>, work: impl FnOnce() -> T) -> T {
        self.given_seed.set(seed);
        let result = work();
        self.given_seed.set(None);
        result
    }

    pub fn spend(&self, work: u64) {
        self.spent.set(self.spent.get() + work);
    }

    /// The count of work after `work` more.
    pub fn after(&self, work: u64) -> u64 {
        self.spent.get().saturating_add(work)
    }

    pub fn has_reached(&self, reading: u64) -> bool {
        self.spent.get() >= reading || self.abandoned.is_cancelled()
    }

    /// The answers that have depended on randomness since this was last asked.
    pub fn nondeterminism(&self) -> Vec<Nondeterminism> {
        self.nondeterminism.take()
    }

    /// A failure of the sandbox's own, for which no guest is to blame.
    pub fn sandbox_error(&self) -> Option<Error> {
        self.sandbox_error.take()
    }
}
