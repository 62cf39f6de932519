//! Runs guests: a fresh instance for each call, with nothing granted and everything bounded.
//!
//! A guest never waits. A read that has no answer yet ends the call, which is made again once there is one.

mod call;
mod compile;
mod inspect;
mod wasi;
mod wiring;

use std::{
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::Duration,
};

pub use call::{Ending, Facts, Input, Run};
pub use compile::Guest;
use stateward_rules::Limits;
use tokio::sync::Semaphore;
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig, component::Linker};

use crate::{Error, Result};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "workflow",
        imports: { default: trappable },
        exports: { default: async },
    });
}

/// Calls that may be under way at once, over all tenants.
const SLOTS: u32 = 64;
/// What one component may consist of. Python's needs 14 core instances, and QuickJS's two memories.
const CORE_INSTANCES: u32 = 48;
const MEMORIES: u32 = 2;
const TABLES: u32 = 4;
const TABLE_ELEMENTS: usize = 50_000;
/// How often a running guest is checked against its wall time.
const TICK: Duration = Duration::from_millis(10);

pub struct Sandbox {
    engine: Engine,
    linker: Linker<call::State>,
    slots: Arc<Semaphore>,
    compilers: Arc<Semaphore>,
    artifacts: PathBuf,
    guests: moka::future::Cache<String, Guest>,
    ticker: std::thread::Thread,
    calls: Arc<std::sync::atomic::AtomicU32>,
}

/// One tenant's share of the sandbox.
pub struct Share {
    calls: Arc<Semaphore>,
    compiles: Arc<Semaphore>,
}

impl Default for Share {
    fn default() -> Self {
        Self { calls: Arc::new(Semaphore::new(cores().min(SLOTS as usize / 4))), compiles: Arc::new(Semaphore::new(1)) }
    }
}

impl Sandbox {
    /// `artifacts` is a folder for compiled code. Nobody but the host may be able to write to it.
    pub fn new(artifacts: PathBuf) -> Result<Self> {
        let cannot_start = |error| Error::internal(format!("the sandbox cannot start: {error:#}"));
        let engine = Engine::new(&configuration()).map_err(cannot_start)?;
        let linker = wasi::linker(&engine).map_err(cannot_start)?;
        let calls = Arc::default();
        let ticker = call::start_ticker(&engine, &calls).map_err(|error| cannot_start(error.into()))?;
        let (slots, compilers) = (Arc::new(Semaphore::new(SLOTS as usize)), Arc::new(Semaphore::new(cores().max(2))));
        Ok(Self { engine, linker, slots, compilers, artifacts, guests: compile::cache(), ticker, calls })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.ticker.unpark();
    }
}

/// Counted once, as the sandbox starts: a thread that keeps to one core would count only that.
fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(2, usize::from));
    *CORES
}

fn configuration() -> Config {
    let largest_memory = Limits::CEILING.memory_bytes;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_stacks(SLOTS)
        .max_core_instances_per_component(CORE_INSTANCES)
        .total_core_instances(SLOTS * CORE_INSTANCES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .total_memories(SLOTS * MEMORIES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .total_tables(SLOTS * TABLES)
        .table_elements(TABLE_ELEMENTS)
        .max_component_instance_size(8 << 20)
        .max_core_instance_size(4 << 20)
        .max_memory_size(largest_memory as usize)
        .max_unused_warm_slots(16)
        .linear_memory_keep_resident(2 << 20)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    let mut config = Config::new();
    config
        .allocation_strategy(InstanceAllocationStrategy::Pooling(pool))
        .memory_reservation(largest_memory)
        .consume_fuel(true)
        .epoch_interruption(true)
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    config
}
