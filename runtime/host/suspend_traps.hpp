// While one of our math functions runs, the thread has no traps on and rounds to nearest. Trap blocks call
// these too.
#pragma once

// Returns the state to resume.
extern "C" unsigned ufunc_suspend_traps();
extern "C" void ufunc_resume_traps(unsigned state);
