// Changes to GCC's OpenMP library for the device, which each program carries as PTX.
//
// As it comes, it spends most of a short region on starting and ending teams. Each team takes its
// record from the driver's heap, and each step of a barrier is a fence for the whole machine. Here
// the record is put in the block's shared memory, and those fences are for the card. The program's
// own code, with its atomics and flushes, is left alone.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compilers/gomp/libgomp.hpp"

namespace apse::gomp {

/// What to link in place of `modules`. They are unchanged if they hold no such library, or one of
/// another form.
std::vector<std::string> with_quick_teams(std::span<const EmbeddedImage::Module> modules);

}  // namespace apse::gomp
