// For a program that offers fempinn to its own users, as the command and the Python package do.
#pragma once

#include <fempinn/fempinn.hpp>
#include <fempinn/host/arrays.hpp>
#include <fempinn/host/jobs.hpp>
#include <fempinn/host/process.hpp>
#include <fempinn/host/text.hpp>
#include <fempinn/tensors.hpp>
