//! The FAT driver on a disk in memory. `fatfs` formats and reads the volumes, and `hadris-fat` checks them.

mod damage;
mod disk;
mod job;
mod power_cuts;
