//! Threads and their frames, under the numbers that the editor knows them by.

use super::{Session, State};
use crate::debug::board;
use crate::debug::editor::Fields;
use crate::debug::values::Frame;
use anyhow::{Context, Result};
use cilica_debug::{FrameInfo, Request, ThreadId, ThreadInfo};
use cilica_metadata::MethodDef;
use cilica_metadata::image::Image;
use serde_json::{Value as Json, json};
use std::collections::HashMap;

/// How many frames are asked for at once.
const BATCH: u32 = 32;
/// The most frames of one thread that are looked at.
const MAX_FRAMES: u32 = 10_000;

#[derive(Default)]
pub struct Stacks {
    /// The editor counts from 1.
    threads: Vec<ThreadId>,
    /// Each thread's frames so far, and whether those are all.
    read: HashMap<ThreadId, (Vec<FrameInfo>, bool)>,
    /// Those that the editor has been shown since the program stopped, after so many earlier ones.
    shown: Vec<Frame>,
    forgotten: u32,
}

impl Stacks {
    pub fn number_of(&mut self, thread: ThreadId) -> u32 {
        if !self.threads.contains(&thread) {
            self.threads.push(thread);
        }
        self.threads.iter().take_while(|&&other| other != thread).count() as u32 + 1
    }

    pub fn thread(&self, number: u32) -> Result<ThreadId> {
        self.threads.get((number as usize).wrapping_sub(1)).copied().context("there is no such thread")
    }

    fn show(&mut self, frame: Frame) -> u32 {
        self.shown.push(frame);
        self.forgotten + self.shown.len() as u32
    }

    pub fn shown(&self, id: u32) -> Result<Frame> {
        self.shown.get(id.wrapping_sub(self.forgotten + 1) as usize).copied().context("there is no such frame")
    }

    pub fn forget_frames(&mut self) {
        self.read.clear();
        self.forgotten += std::mem::take(&mut self.shown).len() as u32;
    }
}

impl Session {
    fn read_threads(&mut self) -> Result<Vec<(ThreadId, String)>> {
        let read =
            |bytes: &[u8]| Ok(board::list(bytes)?.map(|ThreadInfo { id, name }| (id, name.to_owned())).collect());
        self.board.ask_for_all(|from| Request::Threads { from }, read)
    }

    pub(super) fn threads(&mut self) -> Result<Json> {
        let threads =
            if self.state == State::Ended || self.is_only_running { Vec::new() } else { self.read_threads()? };
        let mut all: Vec<_> =
            threads.iter().map(|(id, name)| json!({ "id": self.stacks.number_of(*id), "name": name })).collect();
        // An editor can pause only a thread that it knows, and asks just as the program starts.
        if all.is_empty() && self.state != State::Ended {
            all.push(json!({ "id": 1, "name": "Main thread" }));
        }
        Ok(json!({ "threads": all }))
    }

    /// The one that the editor named, or else the first that is in the user's code.
    pub(super) fn paused_thread(&mut self) -> Result<Option<ThreadId>> {
        let threads: Vec<_> = self.read_threads()?.into_iter().map(|(id, _)| id).collect();
        if let Some(named) = self.pausing.take().filter(|named| threads.contains(named)) {
            return Ok(Some(named));
        }
        for &thread in &threads {
            if self.own_frame(thread)?.is_some() {
                return Ok(Some(thread));
            }
        }
        Ok(threads.first().copied())
    }

    /// `None` past the end of the stack.
    pub(super) fn frame(&mut self, thread: ThreadId, index: u32) -> Result<Option<Frame>> {
        let (frames, is_whole) = self.stacks.read.entry(thread).or_default();
        while frames.len() <= index as usize && !*is_whole {
            let from = frames.len() as u32;
            frames.extend(board::list::<FrameInfo>(&self.board.ask(Request::Frames {
                thread,
                from,
                count: BATCH,
            })?)?);
            *is_whole = frames.len() < (from + BATCH) as usize || from >= MAX_FRAMES;
        }
        Ok(frames.get(index as usize).map(|&info| Frame { thread, index, info }))
    }

    /// The innermost that has a line.
    pub(super) fn own_frame(&mut self, thread: ThreadId) -> Result<Option<Frame>> {
        let mut index = 0;
        loop {
            match self.frame(thread, index)? {
                Some(frame) if self.program.statement_at(frame.info.location).is_none() => index += 1,
                frame => return Ok(frame),
            }
        }
    }

    /// By default the class library's frames are left out, but for one label wherever they lie between the user's.
    pub(super) fn stack_trace(&mut self, arguments: &Json) -> Result<Json> {
        self.stop()?;
        let thread = self.stacks.thread(arguments.number("threadId")?)?;
        let start = arguments.optional_number("startFrame")?.unwrap_or(0) as usize;
        let end =
            arguments.optional_number("levels")?.filter(|&it| it > 0).map_or(usize::MAX, |it| start + it as usize);
        let (mut rows, mut external, mut index) = (Vec::new(), None, 0);
        while rows.len() <= end
            && let Some(frame) = self.frame(thread, index)?
        {
            index += 1;
            if self.program.statement_at(frame.info.location).is_some() {
                rows.extend(external.take().filter(|_| !rows.is_empty()));
                rows.push(frame);
            } else if self.is_just_my_code {
                external.get_or_insert(frame);
            } else if frame.info.location.module != Image::OVERLAY {
                rows.push(frame);
            }
        }
        rows.extend(external.filter(|_| rows.is_empty()));
        let frames =
            rows.iter().take(end).skip(start).map(|&frame| self.describe(frame)).collect::<Result<Vec<_>>>()?;
        // A total past what was asked for tells the editor that there is more.
        Ok(json!({ "stackFrames": frames, "totalFrames": rows.len() }))
    }

    fn describe(&mut self, frame: Frame) -> Result<Json> {
        let (id, at) = (self.stacks.show(frame), frame.info.location);
        let Some((module, (span, path))) = self.program.module(at.module).zip(self.program.statement_at(at)) else {
            let (name, hint) = match self.is_just_my_code {
                true => ("[External Code]".into(), "label"),
                false => (self.board.ask(Request::MethodName { thread: frame.thread, frame: frame.index })?, "subtle"),
            };
            return Ok(
                json!({ "id": id, "name": String::from_utf8_lossy(&name), "line": 0, "column": 0, "presentationHint": hint }),
            );
        };
        let ((line, column), (end_line, end_column)) = (self.first.position(span.start), self.first.position(span.end));
        let source =
            json!({ "name": path.file_name().map(|name| name.to_string_lossy()), "path": path.to_string_lossy() });
        Ok(json!({
            "id": id, "name": module.name_of_method(MethodDef(at.method)), "source": source,
            "line": line, "column": column, "endLine": end_line, "endColumn": end_column,
        }))
    }
}
