target_sources(apse_objects PRIVATE local_job.cpp local_meeting.cpp local_socket.cpp)
