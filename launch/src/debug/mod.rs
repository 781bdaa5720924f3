//! `debug`: the Debug Adapter Protocol on one side, and a board's runtime on the other.
//!
//! The board gives methods, offsets and bits. All that needs symbols or C#'s notation is done here.

mod board;
mod breakpoints;
mod editor;
mod expression;
mod program;
mod session;
mod start;
mod values;

use crate::Front;
use anyhow::{Result, bail, ensure};
use editor::{Fields, Request};
use serde_json::{Value as Json, json};
use session::Session;
use std::sync::mpsc::{Receiver, TryRecvError};

/// Serves one editor until it disconnects or closes the input.
pub fn run(front: &dyn Front) -> Result<i32> {
    let requests = editor::listen();
    let Some(mut session) = start_session(front, &requests) else { return Ok(0) };
    let disconnect = loop {
        match requests.try_recv() {
            Ok(request) if request.command == "disconnect" => break Some(request),
            Ok(request) => request.respond(session.answer(&request.command, &request.arguments)),
            Err(TryRecvError::Empty) => session.attend(front),
            Err(TryRecvError::Disconnected) => break None,
        }
    };
    let ends_program = disconnect.as_ref().and_then(|request| request.arguments["terminateDebuggee"].as_bool());
    session.disconnect(ends_program);
    disconnect.inspect(|request| request.respond(Ok(Json::Null)));
    session.await_end(front);
    Ok(0)
}

/// Answers requests until one has launched or joined a program.
fn start_session(front: &dyn Front, requests: &Receiver<Request>) -> Option<Session> {
    let (mut session, mut first) = (None, editor::First { line: 1, column: 1 });
    for request in requests {
        let arguments = &request.arguments;
        let mut answer = || match &*request.command {
            "initialize" => {
                ensure!(arguments["pathFormat"] != "uri", "sources must be named by paths, not URIs");
                first.line = arguments.flag("linesStartAt1", true)?.into();
                first.column = arguments.flag("columnsStartAt1", true)?.into();
                Ok(capabilities())
            }
            command @ ("launch" | "attach") => {
                let target =
                    if command == "launch" { start::launch(front, arguments) } else { start::attach(front, arguments) };
                session = Some(Session::new(target?, arguments, first)?);
                Ok(Json::Null)
            }
            "disconnect" => Ok(Json::Null),
            _ => bail!("there is no program yet: send `launch` or `attach` first"),
        };
        request.respond(answer());
        if session.is_some() || request.command == "disconnect" {
            break;
        }
    }
    session.inspect(|_| editor::event("initialized", Json::Null))
}

fn capabilities() -> Json {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsDelayedStackTraceLoading": true,
        "supportsEvaluateForHovers": true,
        "supportsExceptionInfoRequest": true,
        "supportsSetExpression": true,
        "supportsSetVariable": true,
        "supportTerminateDebuggee": true,
        "exceptionBreakpointFilters": [
            { "filter": "all", "label": "Thrown exceptions", "default": false },
            { "filter": "unhandled", "label": "Unhandled exceptions", "default": true },
        ],
    })
}
