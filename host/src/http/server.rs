//! Accepts connections, times out slow ones, and lets requests finish when the host stops.

use std::{sync::Arc, time::Duration};

use axum::Router;
use futures_util::FutureExt;
use hyper::{
    Request,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    connections::{Connection, Connections},
    service::HttpService,
    tls::TlsCertificate,
};

/// The most that a request's line and headers can be, and so the size of a connection's buffer.
const LARGEST_HEAD: usize = 64 * 1024;
const GRACE: Duration = Duration::from_secs(10);
/// A stream's client that has stopped reading loses nothing by being cut off, since it can resume.
const STREAM_GRACE: Duration = Duration::from_secs(1);

impl HttpService {
    /// Serves until `stop` completes, and then for up to 10 seconds while requests in flight
    /// finish. Waits are answered at once, and streams are ended.
    pub async fn serve(mut self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let client_timeout = self.client_timeout;
        self.waits_ended = Arc::new(self.waits_ended.child_token());
        let tls = self.tls.take();
        let router = self.clone().router();
        let tasks = TaskTracker::new();
        let stopping = CancellationToken::new();
        let mut connections = Connections::default();
        let accept = async {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        let connection = connections.admit().await;
                        let must_close = connection.must_close.clone();
                        let serving = serve_connection(
                            stream,
                            tls.clone(),
                            connection,
                            router.clone(),
                            client_timeout,
                            stopping.child_token(),
                        );
                        tasks.spawn(must_close.run_until_cancelled_owned(serving));
                    }
                    // Most likely out of file descriptors, which a closing connection will mend.
                    Err(error) => {
                        tracing::warn!("cannot accept a connection: {error}");
                        connections.make_way();
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        let renew = async {
            match &tls {
                Some(tls) => tls.follow_renewals().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = accept => {}
            () = renew => {}
            () = stop => {}
        }
        drop(listener);
        stopping.cancel();
        self.end_waits();
        tasks.close();
        timeout(GRACE, tasks.wait()).await.ok();
    }
}

async fn serve_connection(
    stream: TcpStream,
    tls: Option<TlsCertificate>,
    connection: Arc<Connection>,
    router: Router,
    client_timeout: Duration,
    stopping: CancellationToken,
) {
    stream.set_nodelay(true).ok();
    // For a client that has stopped reading its answer.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream)
        .set_tcp_user_timeout(Some(client_timeout))
        .ok();
    let Some(tls) = tls else {
        return serve_requests(stream, connection, router, client_timeout, stopping).await;
    };
    // Until its first request the connection counts as idle, so a stalled handshake gives way.
    let secured = async {
        let handshake = timeout(client_timeout, tls.accept(stream));
        if let Some(Ok(Some(stream))) = stopping.run_until_cancelled(handshake).await {
            serve_requests(stream, connection, router, client_timeout, stopping).await;
        }
    };
    // Boxed, or every plain connection's task would be as large as this.
    Box::pin(secured).await;
}

async fn serve_requests(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    connection: Arc<Connection>,
    router: Router,
    client_timeout: Duration,
    stopping: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: Request<Incoming>| {
        let connection = connection.clone();
        connection.begin_request();
        request.extensions_mut().insert(connection.clone());
        router
            .call(request)
            .inspect(move |_| connection.end_request())
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(client_timeout);
    builder
        .max_header_size(LARGEST_HEAD)
        .max_buf_size(LARGEST_HEAD);
    let mut serving = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    if stopping
        .run_until_cancelled(serving.as_mut())
        .await
        .is_none()
    {
        serving.as_mut().graceful_shutdown();
        let grace = if connection.is_streaming() {
            STREAM_GRACE
        } else {
            GRACE
        };
        timeout(grace, serving).await.ok();
    }
}
