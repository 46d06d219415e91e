// Tensors, layers, optimisers and assembly, for a network and a loss of one's own.
#pragma once

#include <fempinn/api/device.hpp>
#include <fempinn/api/mechanics.hpp>
#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/error.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/lattice/lattice_map.hpp>
#include <fempinn/fem/total_variation.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/convolution_layer.hpp>
#include <fempinn/nn/graph.hpp>
#include <fempinn/nn/lbfgs.hpp>
#include <fempinn/nn/linear.hpp>
#include <fempinn/nn/loss.hpp>
#include <fempinn/nn/lstm.hpp>
#include <fempinn/nn/network.hpp>
#include <fempinn/nn/optimizer.hpp>
#include <fempinn/nn/schedule.hpp>
#include <fempinn/nn/training_step.hpp>
#include <fempinn/nn/upsample.hpp>
#include <fempinn/solve/differentiable_solve.hpp>
