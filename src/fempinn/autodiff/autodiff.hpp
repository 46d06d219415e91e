// The engine and the general tensor operations.
#pragma once

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/autodiff/engine.hpp>
#include <fempinn/autodiff/layout.hpp>
#include <fempinn/autodiff/matmul.hpp>
#include <fempinn/autodiff/reduction.hpp>
