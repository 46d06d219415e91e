#pragma once

#include <fempinn/core/process_memory.hpp>
#include <fempinn/fempinn.hpp>
#include <fempinn/train/budget.hpp>
