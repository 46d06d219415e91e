// The kernels of the general tensor operations and of the LSTM. Each function is a KernelFactory.
#pragma once

#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

std::unique_ptr<Kernel> tuned_loop(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> tuned_concatenate(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> tuned_gather(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> tuned_scatter_add(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> tuned_matmul(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> tuned_lstm(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> tuned_lstm_backward(const KernelRequest& request, ThreadPool& pool);

std::unique_ptr<Kernel> reference_loop(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_concatenate(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_gather(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_scatter_add(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_matmul(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_lstm(const KernelRequest& request, ThreadPool& pool);
std::unique_ptr<Kernel> reference_lstm_backward(const KernelRequest& request, ThreadPool& pool);

}  // namespace fempinn::detail::cpu
