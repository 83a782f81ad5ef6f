//! Turns a kernel's panic into a finding.

use core::cell::RefCell;
use core::panic::AssertUnwindSafe;
use std::string::{String, ToString};
use std::sync::Once;
use std::{boxed::Box, format, panic};

use crate::backend::{OUT_OF_RANGE, WRONG_SHAPE};
use crate::sim::check::TOO_MUCH_HISTORY;
use crate::sim::memory::shared::TOO_MUCH_SHARED;
use crate::sim::plan::Plan;
use crate::sim::{Fault, Finding};

std::thread_local! {
    static LOCATION: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Only a hook learns where a panic began. It keeps a kernel's quiet, and passes on all others.
pub fn install_hook() {
    static INSTALLED: Once = Once::new();
    if std::thread::panicking() {
        return;
    }
    INSTALLED.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            // Where panics abort, no report will follow.
            if cfg!(panic = "unwind") && crate::sim::exec::fiber::in_use() {
                LOCATION.set(info.location().map(ToString::to_string));
            } else {
                earlier(info);
            }
        }));
    });
}

pub struct Panic {
    message: String,
    location: Option<String>,
}

#[inline]
pub fn catch(body: impl FnOnce()) -> Result<(), Box<Panic>> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(|payload| {
        let text = payload.downcast_ref::<&str>().copied().or_else(|| Some(payload.downcast_ref::<String>()?));
        Box::new(Panic { message: text.unwrap_or("(not a string)").into(), location: LOCATION.take() })
    })
}

impl Panic {
    pub fn finding(self, plan: &Plan, thread: u64) -> Finding {
        let Self { message, location } = self;
        if message.starts_with(TOO_MUCH_HISTORY) {
            return Finding::new(Fault::TooLarge, message)
                .help("test on less data, raise `memory_limit`, or run it `unchecked`");
        }
        let finding = if message.starts_with(OUT_OF_RANGE) {
            Finding::new(Fault::OutOfRange, message)
                .help("guard the access, as in `if i < view.len()`; a GPU traps here")
        } else if message.starts_with(WRONG_SHAPE) {
            Finding::new(Fault::IllegalLaunch, message)
                .help("launch with the shape that the kernel's attributes declare")
        } else if message.starts_with(TOO_MUCH_SHARED) {
            Finding::new(Fault::IllegalLaunch, message).help("shrink the arrays, or take them from `LaunchShared`")
        } else {
            Finding::new(Fault::Panic, format!("the kernel panicked: {message}"))
        };
        let location = location.unwrap_or_else(|| "(unknown location)".into());
        finding.by(plan.coordinates(thread)).at_text(location, format!("in {}", plan.describe(thread)))
    }
}
