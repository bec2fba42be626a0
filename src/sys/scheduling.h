#pragma once

/*
 * Asks for short time slices, with which (since Linux 6.12) a process runs as soon as it wakes
 * rather than after the slice of whoever has its CPU. It gains no more CPU time, needs no
 * privilege, and is not inherited.
 */
void scheduling_ask_for_prompt_wakeups(void);
