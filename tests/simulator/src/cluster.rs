//! The hosts. Each is started again after it has crashed or been shut down.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use stateward_base::{Error, Result, System};
use stateward_connect::egress::{Egress, Policy};
use stateward_engine::{Engine, EngineSettings, operations::people, vault::Vault};
use stateward_store::Store;
use tempfile::TempDir;
use tokio::time::sleep;

use crate::{
    database::{Client, Database},
    guest::Guest,
    machine::Machine,
    network::Network,
    world::World,
};

const VAULT_KEY: &str = "c2ltdWxhdGVkIGhvc3RzIHNoYXJlIG9uZSBrZXkgISE=";

pub struct Cluster {
    pub world: Arc<World>,
    directory: TempDir,
    database: Mutex<Arc<Database>>,
    hosts: Mutex<Vec<Host>>,
    machines_started: AtomicU64,
}

#[derive(Clone, Default)]
struct Host {
    machine: Option<Arc<Machine>>,
    /// `None` until it has started.
    engine: Option<Arc<Engine>>,
}

impl Cluster {
    pub fn start(world: Arc<World>) -> Arc<Self> {
        let directory = tempfile::tempdir().unwrap();
        let hosts = world.chaos.parameters.hosts;
        let cluster = Arc::new(Self {
            world,
            database: Database::open(&directory.path().join("original.db")).into(),
            directory,
            hosts: vec![Host::default(); hosts].into(),
            machines_started: AtomicU64::new(0),
        });
        for position in 0..hosts {
            tokio::spawn(cluster.clone().supervise(position));
        }
        cluster
    }

    pub fn database(&self) -> Arc<Database> {
        self.database.lock().clone()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    async fn supervise(self: Arc<Self>, position: usize) {
        let chaos = &self.world.chaos;
        let data_dir = self.path(&format!("host-{position}"));
        std::fs::create_dir(&data_dir).unwrap();
        loop {
            let machine = Arc::new(Machine::new(
                self.world.clone(),
                self.machines_started.fetch_add(1, Relaxed),
            ));
            let client = Client {
                world: self.world.clone(),
                database: self.database(),
                machine: machine.clone(),
            };
            self.hosts.lock()[position] = Host {
                machine: Some(machine.clone()),
                engine: None,
            };
            if let Ok(engine) =
                run_on(&machine, start_engine(client.clone(), data_dir.clone())).await
            {
                chaos.trace(format_args!("machine {} is host {position}", machine.id));
                self.hosts.lock()[position].engine = Some(engine);
                machine.crashed.cancelled().await;
            }
            machine.crashed.cancel();
            self.hosts.lock()[position] = Host::default();
            client.database.roll_back(machine.id);
            sleep(chaos.millis_below(2_000)).await;
        }
    }

    async fn any_host(&self) -> (Arc<Machine>, Arc<Engine>) {
        loop {
            let position =
                self.world
                    .chaos
                    .below(self.world.chaos.parameters.hosts as u64) as usize;
            let host = self.hosts.lock()[position].clone();
            if let Some((machine, engine)) = host.machine.zip(host.engine) {
                return (machine, engine);
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Makes a request of any host that is up. If it crashes meanwhile, the caller learns nothing.
    pub async fn request<T, F>(&self, handle: impl FnOnce(Arc<Engine>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (machine, engine) = self.any_host().await;
        let handled = handle(engine.clone());
        run_on(&machine, async move {
            // As the HTTP API does.
            engine.clock().follow(engine.store()).await?;
            handled.await
        })
        .await
    }

    /// Shuts a host down in good order.
    pub async fn restart_one(&self) {
        let (machine, engine) = self.any_host().await;
        self.world.chaos.count("restart");
        let shutdown = async move {
            engine.shutdown().await;
            Ok(())
        };
        run_on(&machine, shutdown).await.ok();
        machine.crashed.cancel();
    }

    /// Stops every host. They start again on `database`.
    pub fn replace_database(&self, database: Arc<Database>) {
        for machine in self.hosts.lock().iter().flat_map(|host| &host.machine) {
            machine.crashed.cancel();
        }
        *self.database.lock() = database;
    }
}

async fn run_on<T: Send + 'static>(
    machine: &Arc<Machine>,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let task = tokio::spawn(System::simulated(machine.clone()).task(work));
    tokio::select! {
        biased;
        () = machine.crashed.cancelled() => Err(Error::unavailable("the connection to the host was lost")),
        done = task => done.unwrap(),
    }
}

async fn start_engine(client: Client, data_dir: PathBuf) -> Result<Arc<Engine>> {
    let Client { world, machine, .. } = client.clone();
    let store = Store::simulated(Arc::new(client), System::simulated(machine.clone())).await?;
    let network = Network {
        world: world.clone(),
        machine,
    };
    let engine = Engine::start(EngineSettings {
        vault: Vault::unlock(&store, &[VAULT_KEY.into()]).await?,
        store,
        egress: Egress::simulated(Policy::allowing(&[]).unwrap(), Arc::new(network)),
        registered: Default::default(),
        data_dir,
        manual_clock: world.chaos.parameters.manual_clock,
        workers: true,
        public_url: None,
        guests: Arc::new(Guest(world)),
    })
    .await?;
    people::start(&engine);
    Ok(engine)
}
