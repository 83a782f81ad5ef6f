//! What the watchdog asks of the system.

use core::time::Duration;
use std::{format, fs};

pub fn process_time() -> Duration {
    // SAFETY: zeroes are a valid time, and the pointer is to that local.
    let time = unsafe {
        let mut time: libc::timespec = core::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time);
        time
    };
    Duration::new(time.tv_sec.try_into().unwrap_or(0), time.tv_nsec.try_into().unwrap_or(0))
}

pub struct Thread(libc::c_long);

impl Thread {
    pub fn current() -> Self {
        std::thread_local! {
            // SAFETY: it only asks.
            static ID: libc::c_long = unsafe { libc::syscall(libc::SYS_gettid) };
        }
        Self(ID.with(|id| *id))
    }

    /// Whether it waits for a lock with no timeout, unless it has ended.
    pub fn waits_for_ever(&self) -> Option<bool> {
        // The number of its system call, and then the arguments.
        let call = fs::read_to_string(format!("/proc/self/task/{}/syscall", self.0)).ok()?;
        Some(call.starts_with(&format!("{} ", libc::SYS_futex)) && call.split(' ').nth(4) == Some("0x0"))
    }
}
