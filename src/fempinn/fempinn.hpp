// Whole cases: a case goes in and results come out. Every failure is a fempinn::Error, and nothing is printed.
#pragma once

#include <fempinn/api/adjoint.hpp>
#include <fempinn/api/commands.hpp>
#include <fempinn/api/device.hpp>
#include <fempinn/api/example_cases.hpp>
#include <fempinn/api/file_commands.hpp>
#include <fempinn/api/predictor.hpp>
#include <fempinn/api/results.hpp>
#include <fempinn/api/solver.hpp>
#include <fempinn/case/own_network.hpp>
#include <fempinn/core/error.hpp>
#include <fempinn/homogenize/cell_material.hpp>
#include <fempinn/io/case_file.hpp>
#include <fempinn/io/results_file.hpp>
#include <fempinn/io/vtu/export.hpp>
#include <fempinn/mesh/slab.hpp>
#include <fempinn/parametric/model.hpp>
#include <fempinn/physics/laws/anisotropic_elasticity.hpp>
#include <fempinn/physics/laws/conduction.hpp>
#include <fempinn/physics/laws/isotropic_elasticity.hpp>
#include <fempinn/physics/laws/mooney_rivlin.hpp>
#include <fempinn/physics/laws/neo_hookean.hpp>
#include <fempinn/physics/laws/orthotropic_elasticity.hpp>
#include <fempinn/physics/laws/plasticity.hpp>
#include <fempinn/physics/laws/st_venant_kirchhoff.hpp>
#include <fempinn/physics/laws/yeoh.hpp>
