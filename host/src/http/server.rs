//! Accepts connections, times out slow ones, and lets requests finish when the host stops.

use std::{sync::Arc, time::Duration};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::HttpService;

const MOST_CONNECTIONS: usize = 10_000;
/// Also the most that a request's line and headers can be.
const READ_BUFFER: usize = 64 * 1024;
const GRACE: Duration = Duration::from_secs(10);

impl HttpService {
    /// Serves until `stop` completes, and then for up to 10 seconds while requests in flight finish.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let (client_timeout, router) = (self.client_timeout, self.router());
        let (connections, stopping, room) =
            (TaskTracker::new(), CancellationToken::new(), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
        let accept = async {
            while let Ok(permit) = room.clone().acquire_owned().await {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        let connection = converse(stream, router.clone(), client_timeout, stopping.child_token());
                        connections.spawn(async move { (connection.await, permit).0 });
                    }
                    // Most likely out of file descriptors, which a closing connection will mend.
                    Err(error) => {
                        tracing::warn!("cannot accept a connection: {error}");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        tokio::select! {
            () = accept => {}
            () = stop => {}
        }
        drop(listener);
        stopping.cancel();
        connections.close();
        tokio::time::timeout(GRACE, connections.wait()).await.ok();
    }
}

async fn converse(stream: TcpStream, router: Router, client_timeout: Duration, stopping: CancellationToken) {
    stream.set_nodelay(true).ok();
    // For a client that has stopped reading its answer.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(client_timeout)).ok();
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(client_timeout).max_buf_size(READ_BUFFER);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
