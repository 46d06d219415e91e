// What an LSTM does at one step, besides its matrix products, for some sequences of a batch.
#pragma once

#include <fempinn/core/shape.hpp>

namespace fempinn::detail::cpu {

/// Arrays are [rows, H], and those of gates [rows, 4H].
template <class Real>
struct CellForward {
  Index rows, hidden;
  const Real* bias;           ///< [4H]
  const Real* previous_cell;  ///< Null at the first step.
  Real* gates;                ///< W x + U h on entry, and the activated gates on return.
  Real* cell;
  Real* output;
};

/// The cell alone, from activated gates. It may take the place of the previous one.
template <class Real>
struct CellUpdate {
  Index rows, hidden;
  const Real* gates;
  const Real* previous_cell;  ///< Null at the first step.
  Real* cell;
};

template <class Real>
struct CellBackward {
  Index rows, hidden;
  const Real* gates;
  const Real* previous_cell;  ///< Null at the first step.
  const Real* cell;
  const Real* output_gradient;
  const Real* recurrent_gradient;  ///< What the next step adds to the output's.
  Real* cell_gradient;             ///< This step's on entry, and the previous step's on return.
  Real* gate_gradients;            ///< Before the activations.
  Index gate_gradient_stride;
};

void run_cell(const CellForward<float>& step);
void run_cell(const CellForward<double>& step);
void run_cell(const CellUpdate<float>& step);
void run_cell(const CellUpdate<double>& step);
void run_cell(const CellBackward<float>& step);
void run_cell(const CellBackward<double>& step);

}  // namespace fempinn::detail::cpu
