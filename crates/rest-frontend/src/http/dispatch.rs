//! One attempt at a request: a barrier, who is calling, a replay if there is one, the route's gate, and the handler.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use iceraft_proto::Event;
use serde_json::Value;
use tokio::time::Instant;

use super::receipt::Ticket;
use super::routes::ROUTES;
use super::{Reply, Request};
use crate::access::{self, Caller, Warehouse};
use crate::app::{App, now_ms};
use crate::error::{ApiError, Result};
use crate::state::{Change, Guards, Submission, View};

/// What a handler works with.
pub struct Call {
    pub app: Arc<App>,
    pub request: Arc<Request>,
    pub view: View,
    pub caller: Caller,
    pub(crate) warehouse: OnceLock<Arc<Warehouse>>,
    /// An access decision was made. Without one, nothing is written and no success is sent.
    pub(crate) decided: AtomicBool,
    pub(crate) ticket: Option<Ticket>,
    /// A command has carried the receipt.
    pub(crate) filed: AtomicBool,
}

/// Runs `attempt` until nothing changes under it, or the deadline passes.
pub async fn retrying<T, F: Future<Output = Result<T>>>(
    deadline: Instant,
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    let mut losses = 0;
    loop {
        match attempt().await {
            Err(ApiError::Retry) if Instant::now() < deadline => losses += 1,
            result => return result,
        }
        metrics::counter!("iceraft_commit_retries_total").increment(1);
        if losses > 2 {
            // At random, so that those who collided do not collide again.
            let longest = 250 << losses.min(9);
            tokio::time::sleep(Duration::from_micros(iceraft_cluster::random_id() % longest)).await;
        }
    }
}

pub(super) async fn answer(app: &Arc<App>, request: &Arc<Request>) -> Result<Reply> {
    retrying(request.deadline, || attempt(app, request)).await
}

async fn attempt(app: &Arc<App>, request: &Arc<Request>) -> Result<Reply> {
    let view = app.state.view(request.deadline).await?;
    let caller = access::authenticate(app, &view, request).await?;
    let call = Arc::new(Call::new(app, request, view, caller)?);
    // Before the gate: a request that landed must not be refused because its rights have gone since.
    if let Some(ticket) = &call.ticket
        && let Some(reply) = Box::pin(ticket.replay(&call)).await?
    {
        return Ok(reply);
    }
    let handled = async {
        call.pass_gate().await?;
        let reply = (request.route.handler)(&call).await?;
        call.ensure_decided().map(|()| reply)
    };
    let result = handled.await;
    if let Some(ticket) = call.ticket.as_ref().filter(|_| !call.filed.load(Ordering::Relaxed)) {
        let (mut change, mut guards) = (Change::default(), call.view.no_guards());
        match &result {
            Ok(reply) => ticket.file(reply, &mut change),
            Err(error) if error.is_refusal() => ticket.file(&error.into(), &mut change),
            Err(_) => return result,
        }
        guards.add(&ticket.key, 0);
        // A success stands even if its receipt cannot be stored, since an error would say that nothing was applied.
        if let Err(error) = call.submit(guards, change).await
            && result.is_err()
        {
            return Err(error);
        }
    }
    result
}

impl Call {
    /// A call that the frontend makes of its own accord, as the system admin.
    pub async fn by_system(app: &Arc<App>, route: &str, deadline: Instant) -> Result<Self> {
        let route = ROUTES.iter().find(|each| each.name == route).expect("the frontend names its own routes");
        let (head, body) = http::Request::<bytes::Bytes>::default().into_parts();
        let request =
            Request { route, head, body, id: String::new(), peer: [127, 0, 0, 1].into(), deadline, params: Vec::new() };
        let call = Self::new(app, &Arc::new(request), app.state.view(deadline).await?, Caller::System)?;
        call.pass_gate().await.map(|()| call)
    }

    fn new(app: &Arc<App>, request: &Arc<Request>, view: View, caller: Caller) -> Result<Self> {
        Ok(Self {
            ticket: Ticket::of(request, caller.principal())?,
            app: app.clone(),
            request: request.clone(),
            view,
            caller,
            warehouse: OnceLock::new(),
            decided: AtomicBool::new(false),
            filed: AtomicBool::new(false),
        })
    }

    pub fn ensure_decided(&self) -> Result<()> {
        let undecided = || ApiError::Internal(format!("{} made no access decision", self.request.route.name));
        self.decided.load(Ordering::Relaxed).then_some(()).ok_or_else(undecided)
    }

    /// Applies a change if all that this call has read still stands, the access rules included. Returns its revision.
    pub async fn commit(&self, mut change: Change, reply: &Reply) -> Result<u64> {
        self.ensure_decided()?;
        if let Some(ticket) = &self.ticket {
            ticket.file(reply, &mut change);
        }
        let revision = self.submit(self.view.guards(), change).await?;
        self.filed.store(true, Ordering::Relaxed);
        Ok(revision)
    }

    /// Commits, and answers with `reply`.
    pub async fn finish(&self, change: Change, reply: Reply) -> Result<Reply> {
        self.commit(change, &reply).await.map(|_| reply)
    }

    pub async fn submit(&self, guards: Guards, change: Change) -> Result<u64> {
        let (trace_id, deadline) = (self.request.id.as_str(), self.request.deadline);
        let submission = Submission { guards, change, trace_id, contest: Default::default(), deadline };
        Ok(self.app.state.submit(submission).await?.revision)
    }

    /// An event by this caller, in the call's warehouse if it has one. `details` is an object, or null.
    pub fn event(&self, action: &str, resource: String, details: Value) -> Event {
        let warehouse = self.warehouse.get().map(|warehouse| &warehouse.record);
        Event {
            time_ms: now_ms(),
            principal: self.caller.principal().into(),
            action: action.into(),
            tenant: warehouse.map(|warehouse| warehouse.tenant.clone()).unwrap_or_default(),
            warehouse: warehouse.map(|warehouse| warehouse.name.clone()).unwrap_or_default(),
            resource,
            request_id: self.request.id.clone(),
            details: if details.is_null() { String::new() } else { details.to_string() },
        }
    }
}
