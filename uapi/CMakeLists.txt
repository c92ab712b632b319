add_library(ndcm_uapi INTERFACE)
add_library(ndcm::uapi ALIAS ndcm_uapi)
set_target_properties(ndcm_uapi PROPERTIES EXPORT_NAME uapi)
ndcm_expose_folder(ndcm_uapi INTERFACE)
